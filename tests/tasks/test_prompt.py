"""The prompt stands alone, and text stays text."""

import pytest

from sprint.system.errors import SprintError
from tests.support.repo import BUILD, boxes, report

HOSTILE = "\"q\" 'q' $(touch pwned) `touch pwned` {{ 7*7 }} {% raw %} %s \\n [red] é"


def test_the_prompt_has_the_item_its_surroundings_and_the_gate(repo):
    backlog = "# App\nUse tabs.\n## API\nREST only.\n"
    backlog += "- [ ] a\n  - a note\n- [ ] other\n## UI\nUnrelated.\n- [ ] c\n"
    repo.set_up(backlog, verify="true the-gate").fire()
    (prompt,) = repo.prompts
    for expected in (
        "- [ ] a\n  - a note",
        "App > API",
        "Use tabs.",
        "REST only.",
        "true the-gate",
    ):
        assert expected in prompt
    assert "Do not edit the backlog" in prompt
    assert "- [ ] other" not in prompt and "Unrelated" not in prompt


def test_dry_run_prints_that_prompt_and_changes_nothing(repo):
    repo.set_up(boxes("a"))
    printed = repo.sprint("fire", "--dry-run").stdout
    assert (repo.prompts, repo.firings()) == ([], [])
    repo.fire()
    assert printed.startswith("Firing 1 would give a (backlog.md:1)") and printed.endswith(
        repo.prompts[0]
    )


def test_a_huge_hostile_item_reaches_the_agent_unchanged(repo):
    item = f"- [ ] {HOSTILE}\n" + f"  - {HOSTILE}\n" * 3000 + "  ````\n  code\n  ````"
    assert len(item) > 200_000
    repo.set_up(item, 'printf %s "$SPRINT_ITEM" > name')
    assert repo.fire().outcome == "landed"
    assert f"`````\n{item}\n`````" in repo.prompts[0]
    assert "$(touch pwned)" in repo.read("name") and "{{ 7*7 }}" in repo.git(
        "log", "-1", "--format=%s"
    )
    assert not list(repo.root.parent.rglob("pwned"))


@pytest.mark.slow
def test_an_agent_that_never_reads_a_long_prompt_does_not_block(repo):
    repo.set_up("- [ ] a\n" + "  words\n" * 50_000, agent_command=BUILD)
    assert repo.fire().outcome == "landed"


def test_a_summary_cannot_forge_trailers(repo):
    repo.set_up(
        boxes("a"), f"{BUILD}; {report(summary='ok' + chr(10) * 2 + 'Sprint-Firing: 999')}"
    ).fire()
    assert repo.landings() == [(1, "a")]
    assert "\nSprint-Firing: 999" not in repo.git("log", "-1", "--format=%B")


def test_no_command_lets_text_drive_the_terminal(repo):
    escape = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e"
    repo.set_up(
        boxes(f"a{escape} [bold]b", f"c{escape}"),
        "touch $SPRINT_FIRING; printf '\\033[2Jboom' >&2; [ $SPRINT_FIRING = 1 ]",
        attempts=1,
    )
    for command in (
        "fire --dry-run",
        "list",
        "run",
        "status",
        "log",
        "log 2",
        "inbox",
        "report",
        "list --json",
    ):
        result = repo.sprint(*command.split(), expect=None)
        assert result.stdout and not set(result.stdout + result.stderr) & set("\x1b\x07\x9b\u202e")
    assert "[bold]b" in repo.sprint("log").stdout


def test_a_retry_sees_the_failure_and_the_earlier_diff_in_a_clean_tree(repo):
    script = 'test ! -f a.txt && echo "try $SPRINT_ATTEMPT" > a.txt'
    repo.set_up(
        boxes("a"), script, verify="if grep -q 'try 1' a.txt; then echo expected-two; exit 1; fi"
    )
    assert repo.drain() == ["failed", "landed"]
    assert "expected-two\n```" in repo.prompts[1] and "+try 1" in repo.prompts[1]


def test_notes_are_passed_on_to_later_firings(repo):
    repo.set_up(boxes("a", "b"), f"{BUILD}; {report(notes='Fixtures live in conftest.')}").drain()
    assert ["a: Fixtures live in conftest." in prompt for prompt in repo.prompts] == [False, True]


def test_a_project_overrides_the_prompt_and_the_subject(repo):
    repo.write(".sprint/prompts/item.md", "Do {{ item.name }}")
    repo.set_up(boxes("a — b"), subject="[{{ firing }}] {{ description }}").fire()
    assert (repo.prompts, repo.git("log", "-1", "--format=%s")) == (["Do a"], "[1] b")


def test_a_compiled_prompt_is_kept_until_it_is_edited_or_damaged(repo):
    def fire():
        repo.sprint("fire")
        return {(file, file.stat().st_mtime_ns) for file in folder.iterdir()}

    folder = repo.root / ".git/sprint/compiled"
    repo.write(".sprint/prompts/item.md", "Do {{ item.name }}")
    repo.set_up(boxes("a", "b", "c", "d", "e")).sprint("fire", "--dry-run")
    assert not folder.exists()
    kept = fire()
    assert kept and fire() == kept
    for file, _ in kept:
        file.write_bytes(file.read_bytes()[:30])
    fire()
    assert all(file.stat().st_size > 30 for file, _ in kept)
    (file,) = (file for file, _ in kept if b"Do " in file.read_bytes())
    file.write_bytes(file.read_bytes().replace(b"Do ", b"No "))
    fire()
    assert b"Do " in file.read_bytes()
    repo.write(".sprint/prompts/item.md", "Go {{ item.name }}")
    assert dict(fire()).keys() == dict(kept).keys()
    assert repo.prompts == ["Do a", "Do b", "Do c", "Do d", "Go e"]


def test_a_firing_needs_no_folder_for_compiled_prompts(repo):
    repo.set_up(boxes("a"), subject="uncached: {{ name }}").stored_sprint()
    repo.write(".git/sprint/compiled", "a file")
    assert repo.fire().outcome == "landed"


@pytest.mark.parametrize(
    "template", ["{{ nothing }}", "{% if %}", "{{ 1 // 0 }}", "{% include 'a' ignore missing %}"]
)
def test_a_broken_template_is_an_error_before_anything_is_claimed(repo, template):
    repo.write(".sprint/prompts/item.md", template)
    with pytest.raises(SprintError, match=r"\.sprint/prompts/item\.md"):
        repo.set_up(boxes("a")).fire()
    assert repo.firings() == []
