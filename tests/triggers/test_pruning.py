"""What is 30 days old goes, whichever project fires and whatever it fires."""

import os
import shutil
from datetime import timedelta

import pytest

from sprint.settings.message_kinds import MessageKind
from sprint.store import known_projects
from sprint.system import files
from sprint.system.text import digest
from sprint.triggers.pruning import prune_daily
from tests.support.loops import create, tick
from tests.support.remote import Remote
from tests.support.repo import BUILD, Repo, boxes

MONTH = timedelta(days=31)
SECOND_TRY = f'{BUILD}; [ "$SPRINT_ITEM" != stuck ] && [ "$SPRINT_ATTEMPT" = 2 ]'


def logs(repo):
    return sorted(int(each.name) for each in (repo.root / ".git/sprint/logs").iterdir())


def refs(repo):
    return repo.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/sprint").split()


def texts(repo):
    return [message.text for message in repo.repository().state.messages()]


@pytest.fixture
def prune_from_elsewhere(tmp_path):
    """Another project of the same user prunes, after this much time."""

    def run(later):
        other = Repo.create(tmp_path / f"other-{later.days}").set_up(boxes("other"))
        other.later = later
        prune_daily(other.stored_sprint())

    return run


def test_a_loop_that_fires_first_prunes_finished_items_too(repo):
    repo.set_up(boxes("done", "stuck"), SECOND_TRY, attempts=2).drain()
    for firing in (1, 3):
        repo.git("update-ref", f"refs/sprint/aside/{firing}-abc", "HEAD")
    tick(repo, create(repo, every="1h", command="true", until="forever").id, days=31)
    assert (logs(repo), refs(repo)) == ([3, 4, 5], ["aside/3-abc", "work/3", "work/4"])


def test_an_idle_firing_prunes_though_a_wrong_clock_pruned_last(repo):
    repo.set_up(boxes("a"), SECOND_TRY).drain()
    stored = repo.stored_sprint()
    stored.repo.state.usage.mark_pruned(stored.clock() + timedelta(days=365))
    repo.later = MONTH
    assert (repo.drain(), logs(repo), refs(repo), [*stored.repo.pool.iterdir()]) == (
        [],
        [],
        [],
        [],
    )


def test_a_backlog_that_cannot_be_read_keeps_the_work_of_its_items(repo):
    repo.set_up(boxes("stuck"), SECOND_TRY).fire()
    (repo.root / "backlog.md").unlink()
    repo.later = MONTH
    prune_daily(repo.stored_sprint())
    assert (logs(repo), refs(repo)) == ([1], ["work/1"])


def test_a_finished_project_is_pruned_by_another_unless_it_is_in_use(repo, prune_from_elsewhere):
    repo.set_up(boxes("a"), SECOND_TRY).drain()
    prune_from_elsewhere(timedelta(days=29))
    with repo.repository().lock():
        prune_from_elsewhere(MONTH)
    assert (logs(repo), refs(repo)) == ([1, 2], ["work/1"])
    prune_from_elsewhere(MONTH * 2)
    assert (logs(repo), refs(repo), [*repo.repository().pool.iterdir()]) == ([], [], [])


def test_a_broken_project_keeps_no_other_from_being_pruned(repo, tmp_path, prune_from_elsewhere):
    broken = Repo.create(tmp_path / "broken").set_up(boxes("a"))
    known_projects.remember(broken.root)
    broken.write(".git/sprint/state.db", "no database" * 100)
    repo.set_up(boxes("a")).fire()
    prune_from_elsewhere(MONTH)
    assert logs(repo) == []


def test_the_workspaces_of_a_moved_project_go(repo, tmp_path, prune_from_elsewhere):
    repo.set_up(boxes("a")).fire()
    pool = repo.repository().pool
    repo.root.rename(tmp_path / "moved")
    prune_from_elsewhere(timedelta(days=29))
    assert (pool / "worker-1.json").exists()
    prune_from_elsewhere(MONTH)
    assert not pool.exists()


def test_a_deleted_project_keeps_its_unsaved_and_set_aside_work(repo, prune_from_elsewhere):
    script = "echo half > half; kill -9 $PPID"
    repo.set_up(boxes("a"), agent_command=script).sprint("fire", expect=-9)
    pool = repo.repository().pool
    for folder in ("firing-7", "cache"):
        (pool / folder).mkdir(exist_ok=True)
    shutil.rmtree(repo.root)
    prune_from_elsewhere(MONTH)
    assert [*pool.glob("worker-1-*/half")] and (pool / "firing-7").exists()
    assert not (pool / "cache").exists()


def test_old_messages_go_except_those_that_are_still_needed(repo):
    stored = repo.set_up(boxes("a")).stored_sprint()
    stored.repo.announce(MessageKind.FOLLOWUP, "read")
    stored.repo.state.messages(mark_read=True)
    for kind in ("followup", "all-clear", "warning", "result"):
        stored.repo.announce(MessageKind(kind), kind)
    repo.later = MONTH
    prune_daily(stored)
    assert (texts(repo), stored.repo.state.last_message()) == (
        ["followup", "all-clear", "result"],
        5,
    )


def test_a_shared_message_does_not_come_back_as_new(repo):
    origin = Remote(repo.set_up(boxes("a")))
    stored = repo.stored_sprint()
    for number in range(203):
        stored.repo.announce(MessageKind.PARKED, str(number))
    repo.sprint("inbox")
    repo.later = MONTH
    prune_daily(stored)
    origin.clone().sprint("pause")
    assert "Nothing new" in repo.sprint("inbox").stdout
    assert texts(repo) == [str(number) for number in range(3, 203)]


def test_the_two_lists_of_earlier_releases_become_one_registry(repo, tmp_path):
    repo.set_up(boxes("a")).stored_sprint()
    state, gone = files.user_state(), tmp_path / "gone"
    for folder, root in (("projects", repo.root), ("projects", gone), ("scheduled", gone)):
        (state / folder).mkdir(parents=True, exist_ok=True)
        (state / folder / digest(root)).write_bytes(os.fsencode(root))

    def listed():
        return [each["path"] for each in repo.json("status", "--all")["projects"]]

    assert (listed(), [*state.glob("scheduled/*")]) == ([str(gone), str(repo.root)], [])
    repo.sprint("fire", "--scheduled", gone)
    assert listed() == [str(repo.root)]
