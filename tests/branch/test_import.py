"""`sprint import`, and that text from elsewhere stays text."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sprint.backlog import drafts, imports
from sprint.backlog.drafts import Draft
from sprint.branch.add_items import parse_section
from tests.support.properties import examples
from tests.support.repo import write_program

STORIES = [
    {
        "id": "US-2",
        "title": "Top",
        "priority": 2,
        "acceptanceCriteria": ["Sorted"],
        "passes": False,
    },
    {"id": "US-1", "title": "Base", "priority": 1, "passes": False, "notes": None},
    {"id": "US-0", "title": "Old", "passes": True},
]
SUBTASKS = [
    {"id": 1, "title": "Read", "status": "done"},
    {"id": 2, "title": "Check", "dependencies": [1]},
    {"id": 3, "title": "Write", "dependencies": [2, "1.1"]},
]
TASKS = [
    {"id": 1, "title": "Set up", "status": "done", "subtasks": [{"id": 1}]},
    {"id": 2, "title": "Schema", "dependencies": [1]},
    {"id": 3, "title": "Parser", "details": "By hand", "subtasks": SUBTASKS},
    {"id": 4, "title": "Docs", "dependencies": ["3"]},
    {"id": 5, "title": "Later", "status": "deferred"},
]


def bring(repo, content, *flags, expect=0):
    repo.write("in.json", content if isinstance(content, bytes) else json.dumps(content))
    return repo.sprint("import", "in.json", *flags, expect=expect)


def needs(repo):
    return {item["name"]: item["needs"] for item in repo.json("list")["items"]}


def test_ralphs_stories_come_once_and_by_priority(repo):
    repo.set_up("")
    bring(repo, {"description": "A shop", "userStories": STORIES})
    assert repo.drain() == ["landed"] * 2 and repo.landed() == ["US-1", "US-2"]
    assert "Sorted" in repo.prompts[1] and "A shop" in repo.prompts[1]
    for backlog in (repo.read().replace("Base", "Reworded"), "- [x] only this\n"):
        repo.write("backlog.md", backlog)
        assert "2 tasks had been imported" in bring(repo, {"userStories": STORIES}).stdout
        assert repo.read() == backlog


def test_a_priority_in_quotes_is_a_number(repo):
    priorities = {"US-1": float("nan"), "US-2": "10", "US-3": "9"}
    stories = [{"id": key, "title": "Do", "priority": value} for key, value in priorities.items()]
    bring(repo.set_up(""), {"userStories": stories})
    assert [*needs(repo)] == ["US-3", "US-2", "US-1"]


def test_stories_are_read_as_other_tools_write_them():
    stories = [
        {"id": "a", "title": "Built", "status": "In review"},
        {"id": "b", "name": "Base", "priority": "low", "acceptance_criteria": ["Sorted"]},
        {"id": "c", "title": "Top", "priority": "P1", "depends_on": ["a", "b"]},
        {"id": "d", "priority": "medium", "acceptanceCriteria": [{"then": "Quick"}]},
        {"id": "e", "status": "blocked"},
        {"id": "f", "status": "done", "passes": False},
    ]
    data = json.dumps({"project": {"name": "shop"}, "stories": stories}).encode()
    items = parse_section(drafts.as_markdown(imports.from_file(data, "prd.json")[0], [], "test"))
    assert [item.title for item in items] == ["d", "b — Base", "c — Top", "e", "f"]
    assert [item.state for item in items] == ["open", "open", "waiting", "skipped", "open"]
    assert "Quick" in items[0].source and "Sorted" in items[1].source
    assert "imported from `shop d`" in items[0].source


def test_a_storys_unknown_fields_are_named(repo):
    stories = [
        {"id": "a", "completed": True},
        {"id": "b", "title": "B", "steps": ["x"], "tags": []},
    ]
    assert "not read: steps;" in bring(repo.set_up(""), {"stories": stories}).stderr
    assert [*needs(repo)] == ["b"]


def test_ids_with_a_point_a_null_title_and_an_ascii_locale(repo):
    parts = [
        {"id": 1.0, "title": None, "details": "x"},
        {"id": 2.0, "title": "Café", "dependencies": [1.0]},
    ]
    repo.set_up("").write("in.json", json.dumps({"tasks": [{"id": 3.0, "subtasks": parts}]}))
    repo.sprint("import", "in.json", env={"PYTHONIOENCODING": "ascii"})
    assert needs(repo) == {"task-3.1": [], "task-3.2": ["task-3.1"]} and "Café" in repo.read()


def test_an_id_that_is_used_again_and_a_task_that_was_split_are_told(repo):
    tasks = [{"id": 1, "title": "Docs"}, {"id": 2, "title": "Refunds"}]
    repo.set_up("")
    assert [bring(repo, {"tasks": tasks}).stderr for _ in range(2)] == ["", ""]
    tasks[0]["title"], tasks[1]["subtasks"] = "Payments", [{"id": 1, "title": "Ask"}]
    warnings = bring(repo, {"tasks": tasks}).stderr
    assert "'task-1 — Payments' is taken to be" in warnings and "task-2 now has sub" in warnings
    assert "no title or text" in bring(repo, {"userStories": [{"id": 9}]}, expect=2).stderr


def test_another_prd_with_the_same_ids_is_other_work(repo):
    repo.set_up("")
    for branch in ("one", "two"):
        bring(repo, {"branchName": branch, "userStories": [{"id": "US-1", "title": branch}]})
    assert [*needs(repo)] == ["US-1", "US-1-2"]


@pytest.mark.parametrize("content", [{"tasks": TASKS}, {"master": {"tasks": TASKS}}])
def test_task_masters_subtasks_are_items_and_a_bare_number_is_a_sibling(repo, content):
    bring(repo.set_up("## Done\n- [x] old\n"), content)
    assert needs(repo) == {
        "old": [],
        "task-2": [],
        "task-3.2": [],
        "task-3.3": ["task-3.2"],
        "task-4": ["task-3.2", "task-3.3"],
        "task-5": [],
    }
    assert repo.drain() == ["landed"] * 4 and "By hand" in repo.prompts[1]


def test_task_masters_tasks_come_by_priority_and_those_under_review_are_finished(repo):
    tasks = [
        {"id": 1, "title": "Built", "status": "Review"},
        {"id": 2, "title": "Base", "priority": "low"},
        {"id": 3, "title": "Usual", "dependencies": [1]},
        {"id": 4, "title": "Top", "priority": "high", "dependencies": [2]},
        {"id": 5, "title": "Urgent", "priority": "High"},
    ]
    bring(repo.set_up("", order="strict"), {"tasks": tasks})
    assert [*needs(repo)] == ["task-5", "task-3", "task-2", "task-4"]


def test_github_issues_come_oldest_first(repo, home):
    issues = [
        {"number": n, "title": f"Bug {n}", "url": f"u/{n}", "body": "- [ ] x"} for n in (9, 4)
    ]
    write_program(home / "bin/gh", f"echo \"$*\" > ~/asked; echo '{json.dumps(issues)}'")
    repo.set_up("")
    for _ in range(2):
        repo.sprint("import", "github", "--label", "night")
    assert [*needs(repo)] == ["issue-4", "issue-9"] and "--label=night" in (
        home / "asked"
    ).read_text()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"tasks": [,]}', "in.json:2: not JSON"),
        (b"[" * 100_000, "nested too deeply"),
        ("{}".encode("utf-16"), "UTF-8"),
        (b" " * 5_000_001, "larger than 5 MB"),
        ([], "no `userStories`"),
        ({"tasks": [{"title": "x"}]}, "`id`"),
        ({"tasks": [{"id": 1}, {"id": 1}]}, "of an earlier one"),
        ({"tasks": [{"id": 1, "dependencies": [7]}]}, "needs 'task-7'"),
        ({"tasks": [{"id": n, "dependencies": [3 - n]} for n in (1, 2)]}, "cycle"),
        ({"tasks": [{"id": n} for n in range(1001)]}, "more than 1,000"),
        ({"a": {"tasks": [{"id": 1}]}, "b": {"tasks": [{"id": 1}]}}, "--tag"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_import_is_explained_and_changes_nothing(repo, content, cause):
    head = repo.set_up("- [ ] a\n").git("rev-parse", "HEAD")
    assert cause in bring(repo, content, expect=2).stderr
    assert (repo.git("rev-parse", "HEAD"), repo.read()) == (head, "- [ ] a\n")


def test_list_points_to_import(repo):
    repo.write("prd.json", json.dumps({"userStories": STORIES}))
    assert "sprint import" in repo.sprint("list", "prd.json", expect=2).stderr


PIECES = (
    *("\n", "\r", "\n\n", " ", "  ", "\t", "- [ ] x", "- check: `boom`", "needs: `first`", "```"),
    *("# Done", "### Task 1: x", "(depends on first)", "Depends on: first", "⛔ first", "~~", "**"),
    *(
        "(blocked",
        "- DEFERRED",
        "- sprint: parked",
        "<!--",
        "> ",
        "- " * 40,
        "---",
        "\x1b[2J",
        "\0",
    ),
    *("(after first)", "[dependsOn:: first]", "1.2 ", "`", " — ", "\ud800", "\u2028", "word"),
)
hostile = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@examples(400, quick=100)
@given(hostile, hostile, hostile)
def test_no_text_becomes_a_field_or_another_item(name, description, details):
    middle = Draft(f"{name} n", description, [details], source=details)
    last = Draft("last", needs=[middle.name], checks=["test `a` = b"])
    items = parse_section(drafts.as_markdown([Draft("first"), middle, last], [], "test"))
    assert [item.state for item in items] == ["open", "open", "waiting"]
    assert [item.checks for item in items] == [[], [], ["test `a` = b"]]
