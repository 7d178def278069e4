"""Rejecting a landing reverts it through the gate and reopens its item."""

import itertools

import pytest

from tests.support.marks import slow
from tests.support.repo import BUILD, Repo, boxes

BACKLOG = (
    "- [ ] a\n- [ ] b\n  - [x] old\n  - [ ] new\n- [ ] c\n  - needs: `b`\n- [ ] d (depends on c)\n"
)


@pytest.mark.parametrize("strike", [False, slow(True)])
def test_a_landing_from_the_middle_is_rejected_and_built_again(repo, strike):
    repo.set_up(BACKLOG, verify="echo >> ~/verified", strike=strike).drain()
    ticked = repo.read()
    for round_ in range(2):
        firing = dict(map(reversed, repo.landings()))["b"]
        printed = repo.sprint("reject", firing, "-m", f"Too slow {round_}\nSprint-Item: x").stdout
        assert "c is built on it (firing 3)" in printed and "d (depends on c) is" in printed
        assert "- [ ] b\n  - [x] old\n  - [ ] new\n- [x] " in repo.read() and repo.status == ""
        assert not (repo.root / "b.txt").exists() and not repo.sentinel.exists()
        assert repo.drain() == ["landed"] and f"Too slow {round_}" in repo.prompts[-1]
    assert repo.read() == ticked and "Too slow 0" not in repo.prompts[-1]
    assert (repo.home / "verified").read_text().count("\n") == 8
    assert repo.json("report", "--check")["findings"] == []


def test_a_revert_that_fails_the_gate_or_conflicts_changes_nothing(repo):
    agent = f'{BUILD}; [ "$SPRINT_ITEM" != c ] || echo more >> b.txt'
    repo.set_up(boxes(*"abc"), agent, verify="test -e a.txt").drain()
    tip = repo.git("rev-parse", "main")
    assert "`verify` exited 1" in repo.sprint("reject", 1, "-m", "No", expect=1).stdout
    assert (
        "conflicts with newer work in b.txt"
        in repo.sprint("reject", 2, "-m", "No", expect=1).stdout
    )
    assert (repo.git("rev-parse", "main"), repo.status, repo.drain()) == (tip, "", [])


def test_it_works_while_paused_and_only_once(repo):
    repo.set_up(boxes("a")).drain()
    repo.sprint("pause")
    repo.sprint("reject", 1, "-m", "No")
    assert "rejected already" in repo.sprint("reject", 1, "-m", "No", expect=2).stderr
    assert "no landing" in repo.sprint("reject", 2, "-m", "No", expect=2).stderr


def test_the_reason_reaches_a_fresh_clone(repo, tmp_path):
    repo.set_up(boxes("a")).drain()
    repo.sprint("reject", 1, "-m", "Use a table")
    repo.git("clone", "-q", ".", tmp_path / "clone")
    assert Repo(tmp_path / "clone").drain() == ["landed"] and "Use a table" in repo.prompts[-1]


def test_a_backlog_outside_the_repository_is_unticked(repo, tmp_path):
    (outside := tmp_path / "outside.md").write_text(boxes("a"))
    repo.set_up("", backlog=str(outside)).drain()
    repo.sprint("reject", 1, "-m", "No")
    assert (outside.read_text(), repo.drain()) == (boxes("a"), ["landed"])


@pytest.mark.parametrize("stride", [10, pytest.param(3, marks=pytest.mark.slow)])
def test_a_kill_leaves_it_either_landed_or_rejected(repo, kill, stride):
    repo.set_up(boxes("a"))
    for step in itertools.count(1, stride):
        repo.drain()
        assert (repo.read(), repo.read("a.txt"), repo.status) == ("- [x] a\n", "a\n", "")
        if kill(f"step {step} reject {repo.landings()[-1][0]} -m No") != -9:
            break
    assert step > 20 and repo.messages("parked") == []
    repo.sprint("report", "--check")
