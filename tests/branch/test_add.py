"""`sprint add` puts an item where it will be built, and changes nothing else."""

import subprocess

import pytest

from tests.support.repo import SPRINT, boxes


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("* [ ] a\r\n  note\r\n* [x] b", "* [ ] a\r\n  note\r\n* [ ] new <b>\r\n* [x] b"),
        ("- [x] a\n## Done\n- [x] b\n", "- [x] a\n- [ ] new <b>\n## Done\n- [x] b\n"),
        ("# Done\n- [x] b", "# Done\n- [x] b\n\n# Backlog\n\n- [ ] new <b>\n"),
        ("# Ideas\n", "# Ideas\n\n- [ ] new <b>\n"),
        ("", "- [ ] new <b>\n"),
    ],
)
def test_where_it_goes(repo, before, after):
    assert "open" in repo.set_up(before).sprint("add", "new", "<b>").stdout
    assert repo.read() == after


def test_lines_from_stdin_are_one_commit(repo):
    lines = "\ufeff- [ ] b\r\n\r\nc — the third\r\n".encode()
    subprocess.run([*SPRINT, "add"], cwd=repo.set_up(boxes("a")).root, input=lines, check=True)
    assert (repo.read(), repo.status) == (boxes("a", "b", "c — the third"), "")
    assert repo.git("log", "-1", "--format=%s") == "chore(backlog): add 2 items"


@pytest.mark.parametrize("text", [" ", "x" * 10_001])
def test_what_is_no_item_is_refused(repo, text):
    repo.set_up(boxes("a")).sprint("add", text, expect=2)
    assert repo.read() == boxes("a")
