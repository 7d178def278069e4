import json
from datetime import UTC, datetime, timedelta

import pytest

from sprint.store.records import ScheduledRun
from tests.support.repo import BUILD, Repo, boxes, sprint


def land(repo, firing, item, files=None, minutes=None, **more):
    """A landing as another machine's runner would have made it."""
    start, end = minutes or (firing * 2, firing * 2 + 1)
    times = {
        "Started": f"2030-01-01T00:{start:02}:10+00:00",
        "Finished": f"2030-01-01T00:{end:02}:10+00:00",
    }
    found = {"Firing": firing, "Item": item, "Item-Id": item, "Outcome": "landed"} | times | more
    trailers = "\n".join(f"Sprint-{key}: {value}" for key, value in found.items())
    content = files or {f"{item}.txt": repo.git("rev-parse", "HEAD")}
    return repo.commit(f"feat({item}): build it\n\n{trailers}", content)


def findings(repo, *args):
    return [
        (finding["kind"], finding["commits"]) for finding in repo.json("report", *args)["findings"]
    ]


def test_a_bare_clone_reports_a_real_sprint(repo, tmp_path):
    repo.set_up(boxes(*"abc"), f'{BUILD}; test "$SPRINT_FIRING" != 2').drain()
    assert findings(repo) == []
    repo.git("clone", "-q", "--bare", ".", tmp_path / "bare")
    report = json.loads(sprint("-C", tmp_path / "bare", "report", "--json", "--check").stdout)
    assert [(firing["id"], firing["item"]) for firing in report["firings"]] == [
        (1, "a"),
        (3, "b"),
        (4, "c"),
    ]
    assert [finding["text"] for finding in report["findings"]] == [
        "firing 2 never landed, and no end is on record here"
    ]
    assert not (tmp_path / "bare/sprint").exists()


def test_an_item_that_landed_twice_fails_the_check_within_its_range(repo):
    first, second = land(repo, 1, "a"), land(repo, 2, "a")
    assert findings(repo) == [("duplicate-item", [first, second])]
    assert (
        "a landed twice: firing 1 and firing 2" in repo.sprint("report", "--check", expect=1).stdout
    )
    assert "1 landing, 0 findings" in repo.sprint("report", "--check", f"{first}..HEAD").stdout


@pytest.mark.parametrize("how", ["revert", "reopen"])
def test_a_reopened_item_may_land_again(repo, how):
    first = land(repo, 1, "a")
    if how == "revert":
        repo.git("revert", "--no-edit", first)
    else:
        repo.commit("Reopen\n\nSprint-Item-Id: a\nSprint-Outcome: reopened")
    land(repo, 2, "a")
    assert findings(repo) == []


def test_without_trailers_the_same_feature_subject_is_a_duplicate(repo):
    subjects = [
        "feat(logs): tail",
        "feat(logs): filter",
        "fix: typo",
        "fix: typo",
        "feat(logs): tail",
    ]
    commits = [repo.commit(subject, {"file": str(n)}) for n, subject in enumerate(subjects)]
    assert findings(repo) == [("duplicate-item", [commits[0], commits[4]])]


def test_one_id_on_two_landings(repo):
    commits = [land(repo, 1, "a"), land(repo, 1, "b")]
    assert findings(repo) == [("duplicate-firing", commits)]


def test_the_same_patch_twice_whatever_it_ticks(repo):
    repo.commit("Plan", {"backlog.md": boxes("a", *"vwxy", "b")})
    repo.git("branch", "side")
    first = land(repo, 1, "a", {"same": "x\n", "backlog.md": "- [x] a\n" + boxes(*"vwxy", "b")})
    repo.git("checkout", "-q", "side")
    second = land(repo, 2, "b", {"same": "x\n", "backlog.md": boxes("a", *"vwxy") + "- [x] b\n"})
    repo.git("merge", "-q", "--no-edit", "main")
    ((kind, commits),) = findings(repo)
    assert (kind, set(commits)) == ("duplicate-patch", {first, second})


def test_a_patch_that_was_undone_may_come_again(repo):
    for value in ("on", "off", "on", "off", "on"):
        repo.commit(f"Switch {value}", {"flag": value})
    assert findings(repo) == []


def test_an_overlap_needs_a_common_time_and_a_file_other_than_the_backlog(repo):
    first = land(repo, 1, "a", {"common": "1", "backlog.md": "1"}, (0, 10))
    land(repo, 2, "b", {"other": "2", "backlog.md": "2"}, (1, 3))
    third = land(repo, 3, "c", {"common": "3"}, (5, 12))
    land(repo, 4, "d", {"common": "4"}, (12, 14))
    assert findings(repo, "--check") == [("overlap", [first, third])]


def test_overruns_and_missed_ticks_from_the_log_alone(repo):
    schedule = {"Schedule": "*/5 * * * *"}
    slow = land(repo, 1, "a", None, (0, 12), **schedule)
    before, after = (
        land(repo, n, f"i{n}", None, span, **schedule) for n, span in ((2, (15, 16)), (3, (30, 31)))
    )
    assert findings(repo) == [("overrun", [slow]), ("gap", [before, after])]
    assert (
        "2 ticks passed" in (printed := repo.sprint("report").stdout)
        and "2 expected ticks" in printed
    )


def test_missed_ticks_from_local_state(repo):
    since = datetime(2030, 1, 1, tzinfo=UTC)
    state = repo.set_up(boxes("a")).stored_sprint().state
    for minutes in (0, 5, 25, 30):
        state.save_scheduled_run(
            ScheduledRun(since + timedelta(minutes=minutes, seconds=2), "*/5 * * * *", since)
        )
    (gap,) = repo.json("report")["findings"]
    assert gap["kind"] == "gap" and gap["text"].startswith("3 expected ticks")


def test_a_box_ticked_by_hand(repo):
    repo.commit("Plan", {"TODO.md": boxes("a", "b"), "notes.md": boxes("c")})
    land(repo, 1, "a", {"TODO.md": "- [x] a\n- [ ] b\n", "a": ""})
    repo.commit("Not the backlog", {"notes.md": "- [x] c\n"})
    manual = repo.commit("Did it", {"TODO.md": "- [x] a\n- [X] b\n- [x] new and done\n"})
    assert findings(repo) == [("manual-tick", [manual])]


def test_all_clear_twice_with_no_work_between(repo):
    repo.commit("chore: ALL CLEAR")
    land(repo, 1, "a")
    commits = [repo.commit("chore: ALL CLEAR"), repo.commit("chore: ALL CLEAR")]
    assert findings(repo) == [("repeated-all-clear", commits)]
    repo.sprint("report", "--check", expect=1)


def test_damaged_trailers_and_huge_gaps_are_read(repo):
    land(repo, 1, "a", Started="yesterday", Schedule="bad", **{"Cost-USD": "nan"})
    land(repo, 2, "b", Firing="²")
    land(repo, 3, "c", Firing=10**12)
    assert [kind for kind, _ in findings(repo)] == ["gap"]
    assert "3 landings" in repo.sprint("report").stdout


def test_an_empty_repository_a_bad_range_and_no_repository(tmp_path):
    assert "not a git repository" in sprint("report", expect=2).stderr
    Repo(tmp_path).git("init", "-q")
    assert sprint("report").stdout == "0 landings, 0 findings.\n"
    assert "give a range" in sprint("report", "nope..main", expect=2).stderr
