"""Plans that other tools write are read as their authors meant."""

import pytest

from sprint.backlog import editor
from sprint.backlog.model import Rules
from sprint.backlog.reader import read

TASK_FILE = """\
---
id: APP-7
title: 'Dark mode: follow the system'
status: {status}
---
## Description
Match the system.
## Acceptance Criteria
- [ ] It switches at once
## Definition of Done
- [ ] Tests pass
"""


def parse(text, **rules):
    return read(text.encode(), "plan.md", Rules(**rules))


def states(text, **rules):
    return [item.state for item in parse(text, **rules).items]


def ticked(text, number=0):
    return editor.tick(text.encode(), parse(text).items[number]).decode()


@pytest.mark.parametrize(
    ("status", "state"), [("To Do", "open"), ("Done", "done"), ("Won't do", "skipped")]
)
def test_a_file_that_is_one_task(status, state):
    (item,) = parse(TASK_FILE.format(status=status)).items
    assert (item.name, item.state) == ("Dark mode: follow the system", state)
    assert "Match the system." in item.source


@pytest.mark.parametrize(
    "text",
    [
        TASK_FILE.format(status="To Do"),
        TASK_FILE.format(status="To Do").partition("## Acc")[0].rstrip(),
        "# Export\n\n## Acceptance criteria\n\n- [ ] CSV\n- [ ] JSON\n",
        "### Task 1: Parse\nSome prose.\n",
        "### Task 1: Parse\r\n\r\n1. A step\r\n",
        "Task 1: Parse\n---\n- a note\n",
        "## Step 1 - Parse",
        "## Aufgabe 1: Lesen\n- [ ] a\n- [ ] b\n",
        "## Tâche 1 : lire\n- [ ] a\n- [ ] b\n",
        "## 任务一\uff1a解析\n- [ ] a\n- [ ] b\n",
    ],
)
def test_a_task_can_be_parked_reopened_ticked_and_unticked(text):
    (item,) = parse(text).items
    parked = editor.park(text.encode(), item, "Why?")
    (same,) = parse(parked.decode()).items
    assert (same.key, same.wording, same.reason) == (item.key, item.wording, "Why?")
    assert states(editor.unpark(parked, same).decode()) == ["open"]
    (done,) = parse(after := ticked(text)).items
    assert (done.key, done.state) == (item.key, "done")
    assert states(editor.untick(after.encode(), done, []).decode()) == ["open"]


def test_tasks_without_boxes_stay_open_when_one_is_ticked():
    for word in ("Task {}:", "Step {}."):
        text = f"## {word.format(1)} a\n## {word.format(2)} b\n## Success criteria\n- [ ] c\n"
        assert states(ticked(text)) == ["done", "open", "skipped"]


@pytest.mark.parametrize(
    ("task", "state"),
    [
        ("a ✅", "done"),
        ("a (done)", "done"),
        ("a\n**Status:** Complete", "done"),
        ("a (deferred)", "skipped"),
        ("mark orders as done", "open"),
        ("a\nStatus: not done", "open"),
    ],
)
def test_a_task_without_boxes_may_say_its_state(task, state):
    assert states(f"## Task 1: {task}\n") == [state]


@pytest.mark.parametrize(
    "text",
    [
        "## US-1: a\n- [ ] x\n## US-2: b\n**Depends on:** US-1 (the base)\n- [ ] y\n",
        "## Task 1: a\n## Task 2: b\n- **Dependencies**: 1\n",
        "## Task 1: a\n## Task 2: b\nBlocked by: Tasks 0-1\n",
        "- [ ] 1.1 a\n- [ ] 1.2 b\n  - _Depends on: Task 1.1_\n",
        "- [ ] T01 a\n- [ ] T02 b (after T01)\n",
        "- [ ] T01 a\n- [ ] T02 b, depends on T01\n",
        "- [ ] a 🆔 x1\n- [ ] b ⛔ x1\n",
        "- [ ] a [id:: x1]\n- [ ] b [dependsOn:: x1]\n",
        "- [ ] T01 a\n- [ ] T02 b\n## Dependencies\n- T01 blocks T02\n",
    ],
)
def test_written_dependencies_wait(text):
    assert states(text) == ["open", "waiting"] and states(ticked(text)) == ["done", "open"]


@pytest.mark.parametrize(
    "line", ["_Requirements: 1.1_", "Dependencies: react, none", "> Depends on: 1.1"]
)
def test_other_prose_is_no_dependency(line):
    backlog = parse(f"- [ ] 1.1 a\n- [ ] 1.2 b\n  - {line}\n")
    assert (backlog.items[1].state, backlog.warnings) == ("open", [])


def test_a_cycle_in_prose_only_warns():
    backlog = parse("## Task 1: a\nDepends on: Task 2\n## Task 2: b\nDepends on: Task 1\n")
    assert [item.state for item in backlog.items] == ["waiting", "open"]
    assert backlog.warnings == ["plan.md:3: needs `Task 1`, which would make a cycle; ignored"]


def test_a_list_that_is_printed_twice_is_built_once():
    assert states("## Do\n- [ ] a\n### Do\n- [ ] a\n") == ["open", "skipped"]
    assert states("## One\n### Do\n- [ ] a\n## Two\n### Do\n- [ ] a\n") == ["open", "open"]


@pytest.mark.parametrize(
    ("text", "is_doubted"),
    [
        ("## Post-completion\n- [ ] Tell the team", True),
        ("## Ideas\n- [ ] A phone app", True),
        ("## Work\n- [ ] Manually test the login", True),
        ("## Work\n- [ ] Write the manual", False),
        ("# Future bank\n- [ ] Add accounts\n## Accounts\n- [ ] Close them", False),
    ],
)
def test_boxes_that_may_be_no_work_get_a_warning_with_their_line(text, is_doubted):
    assert [w.split(": ")[0] for w in parse(text).warnings] == ["plan.md:2"] * is_doubted


@pytest.mark.parametrize(
    ("title", "is_checkpoint"),
    [
        ("4. Checkpoint - Ensure all tests pass", True),
        ("T09 [P] Run the full test suite", True),
        ("Make sure that the tests pass", True),
        ("Checkpoint saving for the trainer", False),
        ("Verify email addresses", False),
        ("Run tests in parallel", False),
        ("Run the tests and fix the parser", False),
    ],
)
def test_only_a_mere_check_is_a_checkpoint(title, is_checkpoint):
    assert parse(f"- [ ] {title}").items[0].is_checkpoint == is_checkpoint


@pytest.mark.parametrize("order", ["free", "sections", "strict"])
def test_tests_that_are_written_first_go_with_the_last_of_their_code(order):
    text = "## Tests first\n- [ ] T1 a\n## Code\n- [ ] T2 b (depends on T1)\n- [ ] T3 c\n"
    assert states(text, order=order) == ["waiting", "open", "waiting"]
    assert states(text := ticked(text, 1), order=order) == ["waiting", "done", "open"]
    assert states(ticked(text, 2), order=order) == ["done"] * 3


def test_a_failing_test_goes_with_the_next_item():
    text = "- [ ] Fix the failing tests\n- [ ] Write a failing test for x\n- [ ] Build x\n"
    assert states(ticked(text, 2)) == ["open", "done", "done"]
