"""Which task the backlog's next firing has."""

from collections.abc import Callable

from sprint.backlog.model import Key
from sprint.branch import deliveries
from sprint.branch.landing_choice import landing_for
from sprint.branch.view import read_view
from sprint.firing.task import Task
from sprint.planning import holds, last_steps, named_sprints
from sprint.planning.assignment import Assignment, Idle
from sprint.planning.next_step import update_and_plan, write_idle_note
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import Hold, HoldKind
from sprint.store.stored_sprint import StoredSprint
from sprint.tasks import request_revision
from sprint.tasks.item import ItemTask
from sprint.tasks.merges import UpdateTask
from sprint.tasks.planner import AuditTask
from sprint.tasks.recheck import RecheckTask

_LAST_STEPS: dict[Key, Callable[[StoredSprint, Assignment], Task]] = {
    last_steps.UPDATE: UpdateTask,
    last_steps.RECHECK: RecheckTask,
    last_steps.AUDIT: AuditTask,
}


def choose_item(sprint: StoredSprint, workers: int | None, only: str = "") -> Task | Idle:
    """The top ready item, or only the one with this ID."""
    named_sprints.end_merged(sprint)
    if ended := named_sprints.idle_if_ended(sprint):
        return ended
    view = read_view(sprint)
    if sprint.named and (advice := named_sprints.unused_settings(sprint)):
        sprint.repo.announce_once(MessageKind.ERROR, advice)
    upcoming = update_and_plan(sprint, view, workers, only)
    if isinstance(upcoming, Idle):
        write_idle_note(sprint, view, upcoming)
        return upcoming
    if upcoming.key in _LAST_STEPS:
        return _LAST_STEPS[upcoming.key](sprint, upcoming)
    if deliveries.is_open(upcoming.item_record):
        return request_revision.task_for(sprint, upcoming)
    if problem := landing_for(sprint, view.settings).problem():
        holds.place(sprint, hold := Hold(HoldKind.PROGRAM, problem))
        return Idle.held(hold)
    return ItemTask(sprint, upcoming)
