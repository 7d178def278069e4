"""Daily pruning, of this project and of the user's others, which may never fire again."""

from datetime import timedelta

from sprint.branch.view import read_view_of_any_size
from sprint.planning.readiness import is_disabled
from sprint.remote import sharing, snapshot
from sprint.settings.message_kinds import MessageKind
from sprint.store import known_projects
from sprint.store.records import FiringRecord, Message, TaskKind
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError
from sprint.workspace import prune

_INTERVAL = timedelta(days=1)


def prune_daily(sprint: StoredSprint) -> None:
    """Remove what is 30 days old. Call it without the lock, since it takes other projects' too."""
    is_demo = sprint.repo.pool.parent not in files.workspace_roots()  # which must leave no trace
    if is_demo or is_disabled() or not _is_due(sprint.repo):
        return
    with ignoring("pruning fails no firing, and is tried again tomorrow", SprintError, OSError):
        sprint.repo.state.usage.mark_pruned(sprint.clock())
        known_projects.remember(sprint.repo.home)
        with sprint.repo.lock():
            spent = _prune(sprint)
            sharing.drop_work(sprint, {record.id for record in spent if record.work})
        _prune_others(sprint.repo)


def _is_due(repo: Repository) -> bool:
    last, now = repo.state.usage.get().pruned, repo.clock()
    return not last or abs(now - last) >= _INTERVAL  # a wrong clock may have put it in the future


def _prune_others(repo: Repository) -> None:
    """Prune the other known projects, and the workspaces whose project is gone.

    Their remotes are left to their own firings, which have the credentials. So they stay due.
    """
    living = {repo.id}
    for known in known_projects.everything():
        with ignoring("that project's own commands report it", SprintError, OSError):
            other = None if known.is_gone else Repository.find(known.root, repo.clock)
            if other and other.has_state and other.id not in living:
                living.add(other.id)
                if not other.is_in_use() and _is_due(other):
                    _prune(StoredSprint(other))
    prune.remove_abandoned_workspaces(repo, living)


def _prune(sprint: StoredSprint) -> list[FiringRecord]:
    """Prune one project on this machine. Returns the firings whose logs and work are gone."""
    state, limit = sprint.repo.state, sprint.clock() - prune.RETENTION
    with sprint.repo.lock():
        firings = state.firings()
        old = {r.id: r for r in firings if r.finished and r.finished < limit}
        spent = _no_longer_needed(sprint, [*old.values()])
        prune.remove_logs_and_work(sprint.repo, {record.id for record in spent})
        workers = {f"worker-{r.worker}" for r in firings if r.id not in old}
        loops = {f"loop-{loop.id}" for loop in state.loops()}
        prune.remove_workspaces(sprint.repo, workers | loops)
        with state.transaction():
            traceless = (r for r in spent if not (r.called or r.commit))
            state.forget_firings(r.id for r in traceless if r.kind != TaskKind.ITEM)
            sprint.state.forget_scheduled_runs(limit)
            state.forget_messages(n for n, m in _unneeded_messages(sprint) if m.time < limit)
    return spent


def _no_longer_needed(sprint: StoredSprint, old: list[FiringRecord]) -> list[FiringRecord]:
    """Leave out the firings of items that are still to do, or that may be."""
    if not old:
        return []
    with ignoring("only ALL CLEAR can tell then that the items are finished", SprintError):
        items = (x for each in sprint.all_live() for x in read_view_of_any_size(each).backlog.items)
        to_do = {item.key.id for item in items if item.unfinished}
        return [record for record in old if record.item_id not in to_do]
    is_clear = all(each.state.progress.get().all_clear for each in sprint.all_live())
    return [record for record in old if record.kind != TaskKind.ITEM or is_clear]


def _unneeded_messages(sprint: StoredSprint) -> list[tuple[int, Message]]:
    """The messages that may go once they are old, with their numbers."""
    messages = [*sprint.repo.state.messages_after(0).items()][:-1]  # or numbers would be used again
    shared = snapshot.take(sprint).messages.values() if sprint.repo.remote else ()
    would_return = {(message.time, message.text) for message in shared}
    return [
        (number, message)
        for number, message in messages
        if message.kind != MessageKind.ALL_CLEAR  # the report tells sprints apart by these
        and (message.read or message.kind != MessageKind.FOLLOWUP)
        and (message.time, message.text) not in would_return
    ]
