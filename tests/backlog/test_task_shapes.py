"""Numbered headings and `<task>` blocks are tasks, and a doubtful file says so."""

import pytest

from sprint.backlog import editor
from sprint.backlog.model import REPLACING, Rules
from sprint.backlog.reader import NoBoxes, read
from tests.support.repo import report

ADVICE = "`sprint plan --from plan.md`"
NUMBERED = """\
# Guest book
## 1. Overview
### 1.1 Goals
Keep it small.
## Phase 2: Base
### 2.1 Add a store
**Acceptance criteria:**
- [ ] Entries survive
### 2.2 Add a page
- Newest first
## Success criteria by phase
- [ ] It is quick
"""
SESSIONS = """\
## Build order
### Session 1: Add a store
1. Write it
### Session 2 (two hours)
#### Verification
- [ ] The page loads
## Session log
### Session 1: Planning
"""
TAGS = """\
---
wave: 1
---
<objective>
Keep it small.

## Out of scope
Logins.
</objective>

<tasks>
<task type="auto">
  <name>Task 1: Add a store</name>
  <action>
```python
import sqlite3

status: done
```

- [ ] Make the table
  </action>
</task>
  <task id="b" name="Add a page"><action>Newest first</action></task>
  </tasks>

<success_criteria>

- [ ] It is quick
</success_criteria>
"""
each_shape = pytest.mark.parametrize(
    "text", [NUMBERED, SESSIONS, TAGS], ids=["numbered", "sessions", "tags"]
)


def parse(text, **rules):
    return read(text if isinstance(text, bytes) else text.encode(), "plan.md", Rules(**rules))


def wanted(text, **rules):
    return [item.name for item in parse(text, **rules).items if item.is_wanted]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (NUMBERED, ["2.1", "2.2"]),
        (SESSIONS, ["Session 1", "Session 2"]),
        (TAGS, ["Task 1", "Add a page"]),
        ("## Tasks\n### **1.1** a\n#### 1.1.1 b\n### 1.2: c ✅\n### [x] 1.3 d\n", ["1.1"]),
        ("## Phase 1\n### 1.1 a\n### 1.2 Exit criteria\n- [ ] b\n", ["1.1"]),
        ("# Tasks\n## Session 1 ✅\nVerify:\n- [ ] a\n## Session 2\n", ["Session 2"]),
        ("## Phase 1\n### 1.1 a\n- Done when:\n  - [ ] b\n", ["1.1"]),
        ("## Step 1: a\n## Success Criteria by Phase\n### Phase 1\n- [ ] b\n", ["Step 1"]),
        ("# Tasks\n## Session 1\n## Icebox\n### Session 2\nVerify:\n- [ ] b\n", ["Session 1"]),
        ('<task status="done">a</task>\n<task>\n<description>b</description>\n</task>', ["b"]),
        ('<task id="1" name="a"/>\n## Verification\n- [ ] b\n', ["a"]),
        ("```\n<task>a</task>\n```\n<!--\n<task>b</task>\n-->\n<task>c</task>\n", ["c"]),
        ("<task>\n\n- [ ] a\n- [ ] b\n\n</task>\n", ["a", "b"]),
        ("## Task 1: a\n<task>\n<name>b</name>\n</task>\n", ["Task 1"]),
    ],
)
def test_the_tasks_are_the_items_and_not_their_criteria(text, names):
    assert (wanted(text), parse(text).warnings) == (names, [])


@pytest.mark.parametrize("text", [NUMBERED, TAGS], ids=["numbered", "tags"])
def test_the_goal_and_the_criteria_are_around_each_task(text):
    item = parse(text).items[0]
    around = "\n".join((*item.prose, item.plan))
    assert "Keep it small" in around and "It is quick" in around and "Newest" not in around


@each_shape
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edit_to_one_task_leaves_the_others_as_they_were(text, ending):
    data = text.replace("\n", ending).encode()
    before = parse(data).items

    def state_after(change, *arguments, **options):
        nonlocal data
        data = change(data, parse(data).items[number], *arguments, **options)
        after = parse(data).items
        assert [item.key for item in after] == [item.key for item in before]
        assert after[1 - number].is_wanted
        assert (after[0].prose, after[0].plan) == (before[0].prose, before[0].plan)
        return after[number].state

    for number in (0, 1, 0):  # noqa: B007, `state_after` reads it
        assert state_after(editor.park, "Why?") == "parked"
        assert state_after(editor.unpark) == "open"
        assert state_after(editor.tick, strike=True) == "done"
        assert state_after(editor.untick, ()) == "open"


@each_shape
def test_a_box_that_is_added_leaves_the_tasks_in_place(text):
    added = editor.add_after(text.encode(), parse(text).items[0], "more")
    assert sorted(wanted(added)) == sorted([*wanted(text), "more"])


def test_a_list_ends_where_a_task_tag_begins():
    task, box, _ = parse("- note\n\n<task>\na\n</task>\n# Follow-up\n- [ ] b\n<task>c</task>").items
    assert (task.prose, box.source) == (("- note",), "- [ ] b")


def test_a_dependency_may_name_a_task_without_its_number():
    text = "### Task 1: Add a store\n### Task 2: Add a page\n**Dependencies**: Add a store\n"
    assert [item.state for item in parse(text).items] == ["open", "waiting"]


def test_a_task_tag_has_dependencies_and_directives():
    text = '<task id="1">a</task>\n<task depends_on="1">b</task>\n- check: `true`\n'
    second = parse(text).items[1]
    assert (second.state, second.checks) == ("waiting", ["true"])


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("## Phase 1\n### 1.1 A\n- [ ] a\n### 1.2 B\n- [ ] b\n", "ab"),
        ("## Session 1: A\n- [x] a\n## Session 2: B\n- [ ] b\n", "ab"),
        ("## Done\n### 1.1 A\n- [x] a\n", "a"),
        ("### 1.1 A\nDone when:\n- [x] a\n### 1.2 B\nDone when:\n- [ ] b\n", "ab"),
        ("## Step 1: A\n## Verification\n- [ ] a\n  - sprint: parked — Why?\n", "a"),
        ("<task>A</task>\n\n<verification>\n\n- [x] a\n- [ ] b\n\n</verification>\n", "ab"),
        ("### 1.1 A\n## Plan: design.md\n- [ ] a\n", "a"),
        ("## 1.1 A\n### Step 1\n- [x] Done\n### Step 2\n", ["Step 1", "Step 2"]),
        ("<task>\n<name>A</name>\n\n### Step 1\n- [x] Done\n\n</task>\n", ["Step 1"]),
    ],
)
def test_a_backlog_that_is_under_way_keeps_its_items(text, titles):
    assert [item.title for item in parse(text).items] == [*titles]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("# Shop\n### 1.1 Cart\n", 2, "may be only sections"),
        ("## Phase 1\n### 1.1 A\n## Notes\n- [ ] ask\n", 2, "looks like a task"),
        ("### 1.1 A\nDone when:\n- [x] a\n- [ ] b\n", 1, "looks like a task"),
        ("## Session 1: Cart\n", 1, "may be only sections"),
        ("## Phase 1\n### 1.1 A\n## Docs\n### 2.1 B\n", 4, "looks like a task"),
        ("<task>A</task>\n\n- [ ] b\n", 1, "`<task>` is no item"),
        ("## Phase 1: A\n### Success Criteria:\n#### Automated\n- [ ] a\n", 4, "only boxes are"),
        ("## Session 1\n## Success criteria\n- [x] a\n", 3, "some may be built"),
        ("# A\n### 1.1 B\n### 1.2 C\n## Acceptance criteria\n- [ ] d\n", 1, "whole file"),
        ("## Task 1: A ✅\n## Task 2 (backend): B\n", 2, "has no item"),
        ("## Task 1.1: A\n## Task 1.2 B\n", 2, "has no item"),
        ("## Phase 1\n### 1.1 A\n## Phase 2\nAdd B.\n", 3, "has no item"),
        ("## Phase 1\n- [ ] a\n## Phase 2\nAdd B.\n", 3, "has no item"),
        ("## Phase 1\n- [ ] a\n## Phase 2\n## Phase 3\n## Phase 4\n", 3, "(also at 4, 5)"),
        ("- [x] a\n## Phase 1\nAdd B.\n## Success criteria\n- [ ] c\n", 2, "has no item"),
        ("## Steps\n1. Add A\n## Verification\n- [ ] b\n", 4, "only boxes are"),
        ("## Step 1: A\n**Testing:**\n- [ ] b\n", 3, "only boxes are"),
        ("Acceptance criteria:\n- [ ] a\n\nTasks:\n- [ ] b\n", 2, "criterion is an item"),
    ],
)
def test_a_doubtful_file_offers_the_planner_until_it_is_planned(text, line, cause):
    (warning,) = parse(text).warnings
    assert warning.startswith(f"plan.md:{line}: ") and cause in warning and ADVICE in warning
    planned = f"{text}\n## Plan\n\n{REPLACING}\n\n- [ ] new\n"
    assert (wanted(planned), parse(planned).warnings) == (["new"], [])


@pytest.mark.parametrize(
    "text",
    [
        "We want a shop.\n",
        "## 1. Introduction\n### 1.1 Audience\n## 2. Design\n### 2.1 Tables\n",
        "# Changelog\n## 1.2 Faster\n",
        "## Session 1: 2025-03-01\n",
    ],
)
def test_a_document_has_no_items_and_offers_the_planner(text):
    with pytest.raises(NoBoxes, match=ADVICE):
        parse(text)


def test_in_a_folder_a_numbered_heading_needs_a_phase():
    assert wanted("## Phase 1\n### 1.1 Tables\n", is_folder=True) == ["1.1"]
    with pytest.raises(NoBoxes):
        parse("# Data model\n### 1.1 Tables\n", is_folder=True)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("- [ ] a\n- [~] b\n", "2: in progress"),
        ("## Task 1: a\n- [x] b\n- [~] c\n", "3: in progress"),
        ("## Done\n- [~] a\n", ""),
        ("- [ ] Task: Tracker - User Manual Verification 'Base'\n", "1: may be for a person"),
        ("- [ ] Write the user manual\n", ""),
        ("- [ ] a\n  - [ ] 1.2 Manually test it\n", "2: may be for a person"),
        ('<task type="checkpoint:human-verify">Look</task>\n', "1: a step for a person"),
        ("<task>a</task>\n<task>\nb\n", "2: this `<task>` is never closed"),
        ("- [ ] 1. a\n- [ ] 2. b\n  - [ ] 2.1 c (depends on 1)\n", "3: needs `1`, but a subtask"),
        ("- [ ] 1. a\n  - [ ] 1.1 b\n- [ ] 2. c\n  - Depends on: 1.1\n", "3: needs `1.1`, but"),
        ("- [ ] 1. a\n  - [ ] 1.1 b\n  - [ ] 1.2 c (after 1.1)\n", ""),
        ("- [x] 1. a\n- [ ] 2. b\n  - [ ] 2.1 c (after 1)\n", ""),
        ("## Phase 1 ✅\n### 1.1 a\n", "2: under 'Phase 1 ✅'"),
        ("## ✅ To do\n- [ ] a\n", ""),
        ("## Phase 2 (deferred)\n### 2.1 a\n", "2: under 'Phase 2 (deferred)'"),
        ("## Rollback plan\n### Step 1: a\n", "2: under 'Rollback plan'"),
        ("## Rollback command\n- [ ] a\n", ""),
        ("## Phase 1 (completed in May)\n## Phase 2\n- [ ] a\n", ""),
        ("## Manual entry\n- [ ] a\n## Future proofing\n- [ ] b\n", ""),
        ("## Manual testing\n- [ ] a\n", "2: under 'Manual testing'"),
        ("- [ ] a\n- **[ ] b**\n", "2: looks like a box"),
        ("## Task 1: a\nDependencies: Phase 1\n", "1: needs `Phase 1`, which names no item"),
        ("## Task 1: Add Redis\n## Task 2: b\nDependencies: Redis\n", "2: needs `Redis`, which"),
        ("## Task 1: Return None\n## Task 2: Use Redis\nDependencies: Redis, none\n", ""),
        ("## Testing\n- [ ] a\n", ""),
        ("## Phase 1 (done)\n## Phase 2\n- [ ] a\n## Summary\n### Phase 2\n### Risk 1\n", ""),
        ("- [ ] a\n  - Acceptance criteria:\n    - [ ] b\n## Success criteria\n- [ ] c\n", ""),
    ],
)
def test_what_is_not_done_as_written_gets_a_warning(text, warning):
    found = parse(text).warnings
    assert [each[8 : 8 + len(warning)] for each in found] == [warning] * bool(warning)


def test_plain_parents_and_their_notes_reach_the_prompt(repo):
    text = "- Importer\n  - Keep its API\n  - CSV\n    - [ ] a\n  - JSON\n    - [ ] b\n"
    assert parse(text).items[0].parents == ("- Importer\n  - Keep its API", "  - CSV")
    prompt = repo.set_up(text).sprint("fire", "--dry-run").stdout
    assert "- Importer\n  - Keep its API\n  - CSV\n" in prompt


@pytest.mark.slow
@each_shape
def test_a_task_is_parked_landed_rejected_and_told(repo, text):
    def states():
        return [item["state"] for item in repo.json("list")["items"][:2]]

    first, second = wanted(text)
    repo.set_up(text, report(status="blocked", question="Which store?"))
    assert (repo.drain(), states()) == (["parked"] * 2, ["parked"] * 2)
    repo.set_agent("echo $SPRINT_FIRING > $SPRINT_FIRING.txt")
    repo.sprint("retry", first)
    repo.sprint("tell", second, "Use SQLite")
    assert (repo.drain(), states()) == (["landed"] * 2, ["done"] * 2)
    repo.sprint("reject", "3", "-m", "Too slow")
    assert states() == ["open", "done"]
    assert (repo.drain(), states()) == (["landed"], ["done"] * 2)
    repo.sprint("tell", second, "Show dates")
    assert states() == ["done", "open"]
    assert (repo.drain(), states()) == (["landed"], ["done"] * 2)


@pytest.mark.slow
@each_shape
def test_added_and_imported_items_join_the_tasks(repo, text):
    repo.set_up(text).write("prd.json", '{"stories": [{"id": "S-1", "title": "Search"}]}')
    repo.sprint("import", "prd.json")
    repo.sprint("add", "more")
    assert wanted(repo.read()) == [*wanted(text), "S-1", "more"]


@pytest.mark.parametrize(
    "text", ["# Shop\n### 1.1 Cart\n", pytest.param("A Cart.\n", marks=pytest.mark.slow)]
)
def test_a_plan_from_the_backlog_replaces_its_items(repo, text):
    repo.set_up(text, report(status="done", items=[{"name": "cart", "description": "add it"}]))
    repo.sprint("plan", "--from", "backlog.md", "--yes")
    assert repo.prompts[0].count("Cart") == 1 and "Do not repeat" not in repo.prompts[0]
    assert (wanted(repo.read()), parse(repo.read()).warnings) == (["cart"], [])
    assert repo.read().count("Cart") == 1
    repo.fire()
    assert repo.prompts[1].count("Cart") == 1 and REPLACING not in repo.prompts[1]


@pytest.mark.parametrize(
    ("heading", "is_skipped"),
    [
        ("3. Success criteria", True),
        ("3) Success Criteria", True),
        ("4.2 Out of scope (for now)", True),
        ("4: Out of scope", True),
        ("4 - Non-goals", True),
        ("IV. Out of scope", True),
        ("**4.** Out of scope", True),
        ("🚫 **4. Out of scope:**", True),
        ("4\ufe0f\u20e3 :x: Out of scope", True),
        ("3. Archive command", False),
        ("3D done", False),
        ("A blocked", False),
        ("Phase 3: Archive", False),
    ],
)
def test_a_number_in_a_heading_does_not_change_what_is_skipped(heading, is_skipped):
    item = parse(f"## {heading}\n- [ ] a\n").items[0]
    assert (item.state == "skipped") == is_skipped
    assert item.key.id == parse("- [ ] a\n").items[0].key.id
