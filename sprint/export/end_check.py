"""Decide whether the backlog or a loop has ended, so that its exported job can switch off."""

from datetime import UTC, datetime
from typing import NamedTuple

from sprint.branch.view import read_view
from sprint.loops import registry
from sprint.planning.schedule_end import MAX_TIME_WITHOUT_LANDING
from sprint.remote import sharing
from sprint.report.status import read_status
from sprint.store.records import SprintState
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import MachineError
from sprint.system.git import literal


class Answer(NamedTuple):
    is_over: bool
    reason: str


def catch_up(sprint: StoredSprint) -> None:
    """Pull the shared state, and fail the job if the remote was or is unreachable.

    A hold that never reached the remote would be lost with the job's clone.
    """
    earlier = sprint.repo.state.remote.get().unreachable
    sharing.pull(sprint)
    if trouble := earlier or sprint.repo.state.remote.get().unreachable:
        raise MachineError(f"{trouble}; check that the job's token may fetch and push")


def of_backlog(sprint: StoredSprint, since: datetime | None) -> Answer:
    """Whether the backlog has ended. ALL CLEAR counts only once a firing has announced it."""
    status, view = read_status(sprint, ask_scheduler=False), read_view(sprint)
    state = f"{status.state}: {status.reason}"
    if status.state == SprintState.ALL_CLEAR:
        return Answer(sprint.state.progress.get().all_clear, status.reason)
    if since and view.path and not status.running:
        # A landing changes the backlog, and so does a person who brings new work or an answer.
        last = ("-1", "--format=%ct", view.branch.tip, "--", literal(view.path))
        changed = datetime.fromtimestamp(int(sprint.git("log", *last) or 0), UTC)
        if status.time - max(since, changed) >= MAX_TIME_WITHOUT_LANDING:
            return Answer(True, f"{MAX_TIME_WITHOUT_LANDING.days} days without a landing; {state}")
    return Answer(False, state)


def of_loop(sprint: StoredSprint, name: str) -> Answer:
    with sprint.repo.lock():
        loops = [each for each in registry.everything(sprint) if name in (each.id, each.spec.name)]
    settings = sprint.settings(sprint.branch())
    if not (loops and registry.current_spec(settings, loop := loops[0])):
        return Answer(True, f"loop {name} is not in the manifest")
    if loop.ended:
        return Answer(True, f"{loop.spec.name} has ended: {loop.ended}")
    state = f"is paused: {loop.paused}" if loop.paused else "goes on"
    return Answer(False, f"{loop.spec.name} {state}")
