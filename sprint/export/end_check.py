"""Whether a part of the sprint has reached its end, so that its schedule elsewhere can go."""

from datetime import UTC, datetime
from typing import NamedTuple

from sprint.loops import registry
from sprint.remote import sharing
from sprint.report import status
from sprint.store.project import Project
from sprint.system.errors import MachineError
from sprint.system.git import literal
from sprint.triggers.scheduler_sync import MAX_TIME_WITHOUT_LANDING


class Answer(NamedTuple):
    is_over: bool
    reason: str


def catch_up(project: Project) -> None:
    """A hold that never reached the remote dies with the job's clone, so it must fail the job."""
    earlier = project.state.standing().unreachable
    sharing.pull(project)
    if trouble := earlier or project.state.standing().unreachable:
        raise MachineError(f"{trouble}; check that the job's token may fetch and push")


def of_backlog(project: Project, since: datetime | None) -> Answer:
    """ALL CLEAR counts once a firing has announced it."""
    now = status.take(project, ask_scheduler=False)
    if now.state == "all-clear":
        return Answer(project.state.standing().all_clear, now.headline)
    if since and now.view.path and not now.running:
        # A landing changes the backlog, and so does a person who brings new work or an answer.
        last = ("-1", "--format=%ct", now.view.branch.tip, "--", literal(now.view.path))
        changed = datetime.fromtimestamp(int(project.git("log", *last) or 0), UTC)
        if now.now - max(since, changed) >= MAX_TIME_WITHOUT_LANDING:
            days = MAX_TIME_WITHOUT_LANDING.days
            return Answer(True, f"{days} days without a landing; {now.state}: {now.headline}")
    return Answer(False, f"{now.state}: {now.headline}")


def of_loop(project: Project, name: str) -> Answer:
    with project.lock():
        loops = [each for each in registry.everything(project) if name in (each.id, each.spec.name)]
    settings = project.settings(project.branch())
    if not (loops and registry.current_spec(settings, loop := loops[0])):
        return Answer(True, f"loop {name} is not in the manifest")
    if loop.ended:
        return Answer(True, f"{loop.spec.name} has ended: {loop.ended}")
    state = f"is paused: {loop.paused}" if loop.paused else "goes on"
    return Answer(False, f"{loop.spec.name} {state}")
