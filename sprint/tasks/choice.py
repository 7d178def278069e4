"""Which task the backlog's next firing has. The rarer kinds are imported on use."""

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
from sprint.tasks.item import ItemTask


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
    if upcoming.key in last_steps.KEYS:
        return _last_step(sprint, upcoming)
    if deliveries.is_open(upcoming.item_record):
        return _revision(sprint, upcoming)
    if problem := landing_for(sprint, view.settings).problem():
        holds.place(sprint, hold := Hold(HoldKind.PROGRAM, problem))
        return Idle.held(hold)
    return ItemTask(sprint, upcoming)


def _last_step(sprint: StoredSprint, assignment: Assignment) -> Task:
    from sprint.tasks import merges, planner, recheck

    tasks: dict[Key, Callable[[StoredSprint, Assignment], Task]] = {
        last_steps.UPDATE: merges.UpdateTask,
        last_steps.RECHECK: recheck.RecheckTask,
        last_steps.AUDIT: planner.AuditTask,
    }
    return tasks[assignment.key](sprint, assignment)


def _revision(sprint: StoredSprint, assignment: Assignment) -> Task:
    from sprint.tasks import request_revision

    return request_revision.task_for(sprint, assignment)
