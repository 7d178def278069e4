"""Real plans reach ALL CLEAR: folders, checkpoints, tests written first and archiving."""

import pytest

from tests.support.marks import slow
from tests.support.remote import Remote
from tests.support.repo import BUILD, boxes, report, write_program

PLANS = {"plans/2.md": boxes("a", "b"), "plans/10.md": boxes("a"), "plans/old/1.md": boxes("x")}
UNIQUE = "echo > $SPRINT_FIRING.txt"


def with_folder(repo, script=UNIQUE, plans=PLANS, **settings):
    repo.commit("Plans", plans)
    return repo.set_up("", script, backlog="plans", **settings)


@pytest.mark.parametrize("place", ["checked out", slow("another branch"), slow("remote")])
def test_a_folder_is_one_backlog_in_file_order(repo, place):
    with_folder(repo, f"{UNIQUE}; echo '- [ ] mine' >> plans/10.md; echo '- [ ] new' > plans/3.md")
    source = Remote(repo) if place == "remote" else repo
    if place == "another branch":
        repo.stored_sprint()
        repo.git("switch", "-qc", "mine")
    repo.sprint("add", "c")
    assert repo.drain() == ["landed"] * 4 and source.landed() == ["a", "b", "a", "c"]
    assert source.git("show", "main:plans/10.md") == "- [x] a\n- [x] c"
    assert len(repo.messages("all-clear")) == 1
    assert repo.json("report")["findings"] == []


def test_edits_parking_and_rejecting_go_to_the_items_own_file(repo):
    with_folder(repo, f"{UNIQUE}; [ $SPRINT_FIRING != 1 ]", attempts=1)
    repo.write("plans/11.md", "- [ ] c\n  - needs: `b`\n")
    assert repo.json("list")["items"][3]["state"] == "waiting"
    assert (repo.drain(), repo.status) == (["parked", *["landed"] * 3], "")
    assert "parked" in repo.read("plans/2.md") and "2.md:1" in repo.sprint("list").stdout
    repo.sprint("retry", "2.md:1")
    repo.sprint("reject", "3", "-m", "No")
    assert (repo.read("plans/2.md"), repo.read("plans/10.md")) == ("- [ ] a\n- [x] b\n", boxes("a"))


def test_a_folder_of_task_files_follows_their_dependencies_and_takes_new_items(repo):
    task = (
        "---\nid: {0}\ntitle: {0}\nstatus: To Do\ndependencies: [{1}]\n---\n## Description\n".format
    )
    with_folder(repo, plans={"plans/1.md": task("top", "base"), "plans/2.md": task("base", "")})
    repo.sprint("add", "more")
    repo.drain()
    assert (repo.landed(), repo.status) == (["base", "top", "more"], "")


def test_init_says_that_it_replaces_a_scheduled_backlog(repo):
    repo.commit("Plans", PLANS)
    repo.set_up(boxes("a")).sprint("start", "--quick")
    assert "now builds plans and no longer backlog.md" in repo.sprint("init", "plans/").stderr


def test_fire_builds_a_chosen_item_or_says_why_not(repo):
    repo.set_up(boxes("a", "b", "c (depends on a)"))
    assert "- [ ] b" in repo.sprint("fire", "--item", "b", "--dry-run").stdout
    repo.sprint("fire", "--item", "b")
    assert "waiting for a" in repo.sprint("fire", "--item", "3", expect=2).stderr
    assert repo.landed() == ["b"]


def test_the_prompt_carries_the_plan_and_only_the_titles_of_other_items(repo):
    tasks = "- [ ] a\n- [ ] OTHER\n  - DETAIL\n"
    text = f"## Goal\nGOAL\n## Tasks\n{tasks}## Definition of done\n- [ ] RULE\n"
    repo.set_up(text).fire()
    words = ("GOAL", "RULE", "OTHER", "DETAIL")
    assert [word in repo.prompts[0] for word in words] == [True, True, True, False]


@pytest.mark.parametrize(
    ("script", "verify", "outcome"),
    [
        (report(status="done"), "true", "landed"),
        (report(status="done"), "", "failed"),
        (report(status="done"), "false", "held"),
        ("true", "true", "failed"),
    ],
)
def test_a_checkpoint_needs_no_change_but_a_report_and_a_gate(repo, script, verify, outcome):
    assert repo.set_up(boxes("Checkpoint"), script, verify=verify).fire().outcome == outcome


def test_tests_written_first_land_and_are_rejected_with_their_code(repo):
    text = "## Tests first\n- [ ] T1 test\n  - check: `ls T2.txt`\n## Code\n- [ ] T2 it\n"
    assert repo.set_up(text).drain() == ["landed"]
    assert "[ ]" not in repo.read() and "T1 test" in repo.prompts[0]
    repo.sprint("reject", "1", "-m", "No")
    assert repo.read() == text


@pytest.mark.parametrize(("rest", "copies"), [((), ["- [x] a\n"]), (("b",), [])])
def test_an_archived_plan_is_ticked_or_not_copied(repo, rest, copies):
    repo.set_up(boxes("a", *rest), f"{BUILD}; mkdir done; mv backlog.md done/1.md").fire()
    assert [file.read_text() for file in repo.root.glob("done/*")] == copies
    assert repo.read() == "- [x] a\n" + boxes(*rest)


@pytest.mark.parametrize(
    ("title", "subject"),
    [
        ("Document the option.", "feat: document the option"),
        ("T1 API keys expire", "feat(T1): api keys expire"),
        ("JournalList sorts", "feat: 'JournalList' sorts"),
    ],
)
def test_the_subject_suits_commitlint(repo, title, subject):
    repo.set_up(boxes(title), UNIQUE).fire()
    assert repo.git("log", "-1", "--format=%s") == subject


def test_start_warns_of_a_red_gate_and_of_a_hold(repo, home):
    write_program(home / "bin/check", "echo >> ~/ran; exit 1")
    repo.set_up(boxes("a"), verify="check")
    assert "hold" not in repo.sprint("start", "--quick").stderr and not (home / "ran").exists()
    assert "on main, `verify` exited 1" in repo.sprint("start").stdout and repo.crontab
    repo.fire()
    assert "the sprint is on hold" in repo.sprint("start", "--quick").stderr
