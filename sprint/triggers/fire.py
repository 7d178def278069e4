"""Fire one task, and then update the scheduler with whatever the firing changed."""

from typing import TYPE_CHECKING

from sprint.firing import lifecycle
from sprint.firing.claim import Chooser
from sprint.firing.context import Controls
from sprint.planning import last_steps
from sprint.planning.assignment import Idle
from sprint.planning.readiness import is_disabled
from sprint.settings.message_kinds import MessageKind
from sprint.store.job_records import Loop
from sprint.store.records import FiringRecord, Outcome
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import SchedulerError
from sprint.tasks.choice import choose_item
from sprint.triggers import scheduler_sync
from sprint.triggers.pruning import prune_daily

if TYPE_CHECKING:
    from sprint.loops.choose import Trigger


def fire_item(sprint: StoredSprint, controls: Controls, only: str = "") -> FiringRecord | Idle:
    """Fire the top ready item, or only the item with this ID."""
    return fire_task(sprint, controls, lambda: choose_item(sprint, controls.workers, only))


def fire_and_finish(
    sprint: StoredSprint, controls: Controls, only: str = ""
) -> FiringRecord | Idle:
    """As `fire_item`. After the last item, the merge of the base and the checks follow at once."""
    result = fire_item(sprint, controls, only)
    if isinstance(result, FiringRecord) and last_steps.may_follow(sprint, result):
        for step in (last_steps.UPDATE, last_steps.RECHECK):
            fire_item(sprint, controls, step.id)
    return result


def fire_loop(
    sprint: StoredSprint, controls: Controls, loop: Loop, trigger: "Trigger"
) -> FiringRecord | Idle:
    """Fire the loop once, and then fire the loops that waited for its locks."""
    from sprint.loops import lifetime  # an item's firing needs none of these
    from sprint.loops.choose import choose_loop
    from sprint.triggers import loop_sync

    prune_daily(sprint := sprint.main)
    try:
        if loop.spec.until_command and not (loop.paused or is_disabled()):
            lifetime.try_until_command(sprint.repo, loop)
        result = lifecycle.fire(sprint, controls, lambda: choose_loop(sprint, loop.id, trigger))
    finally:
        loop_sync.sync(sprint)
    if isinstance(result, FiringRecord) and result.outcome != Outcome.HELD:
        for other in lifetime.catch_up(sprint.repo):
            if other.cron and other.due and other.id != loop.id and not controls.closing.is_set():
                fire_loop(sprint, controls, other, "due")
    return result


def fire_task(sprint: StoredSprint, controls: Controls, choose: Chooser) -> FiringRecord | Idle:
    """Fire the chosen task, and then sync the scheduler, whose entry ALL CLEAR removes."""
    prune_daily(sprint)
    result = lifecycle.fire(sprint, controls, choose)
    try:
        if not is_disabled():
            scheduler_sync.sync_if_needed(sprint)
    except SchedulerError as error:
        if isinstance(result, Idle):
            raise
        sprint.repo.announce_change(MessageKind.ERROR, str(error))  # the firing's outcome stands
    return result
