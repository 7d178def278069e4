"""Firing by hand or for a scheduler. What only some firings need is imported on use."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from sprint.api.handle import Handle, explaining_errors
from sprint.api.other_sprints import has_landing, pointing_to_owner
from sprint.backlog.model import ItemState
from sprint.branch.view import read_view
from sprint.firing.context import Controls as Controls
from sprint.notify.heartbeat import pinging
from sprint.planning import actions, last_steps
from sprint.planning.readiness import is_disabled
from sprint.results import FiringRecord, HoldKind, Idle, RunResult, SprintState
from sprint.schedule.protocol import TICK_VARIABLE
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import BacklogError, MachineError, SprintError
from sprint.system.text import one_line
from sprint.triggers import fire as triggers
from sprint.triggers import scheduler_sync
from sprint.triggers.housekeeping import errors_only_to_inbox, errors_to_inbox, housekeeping

Result = TypeVar("Result")

MAX_REASON = 10_000

_NEEDS_A_PERSON = (HoldKind.STREAK, HoldKind.BUDGET)  # unless the hold has an end


def fire(
    handle: Handle, controls: Controls, item_id: str = "", loop: str = ""
) -> FiringRecord | Idle:
    """Fire the top ready item, the item with this ID or this loop."""
    return in_thread(handle, controls, partial(_fire, item_id=item_id, loop=loop))


def run(handle: Handle, controls: Controls, workers: int | None, *, wait: bool) -> RunResult:
    """Fire until nothing is ready. With `wait`, a pause or a hold is waited out."""
    controls = replace(controls, workers=workers)
    return in_thread(handle, controls, partial(_run, wait=wait))


def reject(handle: Handle, controls: Controls, firing: int | str, why: str) -> FiringRecord:
    """Revert a landing through the gate. Returns the revert's firing."""
    if not 0 < len(reason := one_line(why)) <= MAX_REASON:
        raise SprintError(f"say what was wrong, in 1 to {MAX_REASON:,} characters")
    revert = partial(_revert, firing=firing, why=reason)
    with pointing_to_owner(handle, "reject", str(firing), has_landing):
        result = in_thread(handle, controls, revert)
    if isinstance(result, Idle):
        what = f"firing {firing}" if isinstance(firing, int) else firing
        raise MachineError(f"{what} stays: {result.reason}")
    return result


def open_item_id(handle: Handle, name: str) -> str:
    """Return the ID of the item that the user named, or refuse if it cannot be built now."""
    item = actions.find_item(read_view(handle._sprint).backlog, name)
    if item.state == ItemState.PARKED:
        advice = f"`sprint retry {item.key.id}` reopens it"
        raise SprintError(f"{item.name} is parked: {item.reason}; {advice}")
    if item.state != ItemState.OPEN:
        raise SprintError(f"{item.name} is waiting {item.reason}; build that first")
    return item.key.id


def refuse_item_as_loop(handle: Handle, name: str) -> None:
    from sprint.loops import registry

    if any(name in (loop.id, loop.spec.name) for loop in registry.everything(handle._sprint)):
        return
    with ignoring("a loop needs no backlog", BacklogError):
        if any(item.name == name for item in read_view(handle._sprint).backlog.items):
            raise SprintError(f"{name} is an item, not a loop; use `sprint fire --item`")


def accept_scheduled_run(root: Path, part: str) -> Handle | None:
    """Take on the schedule's environment, and return the sprint if this run should go ahead."""
    from sprint.triggers import scheduled_run

    if is_disabled() or not (sprint := scheduled_run.find_sprint(root)):
        return None
    os.environ.update(sprint.repo.state.scheduling.get().env)
    if scheduled_run.should_run(sprint, root, part, os.environ.pop(TICK_VARIABLE, "")):
        return Handle(sprint)
    return None


def fire_on_schedule(handle: Handle, controls: Controls, part: str) -> None:
    from sprint.triggers import scheduled_run

    sprint = handle._sprint
    about = (scheduler_sync.sprint_for(sprint, part) or sprint).key
    errors = errors_to_inbox(sprint.repo, about)
    with keeping_house(handle, controls) as controls, errors, pinging(sprint):
        scheduled_run.dispatch(sprint, controls, part)


@contextmanager
def keeping_house(handle: Handle, controls: Controls) -> Iterator[Controls]:
    """While a block fires, send notifications, take job requests and update plans' requests."""
    sprint = handle._sprint

    def on_end(record: FiringRecord) -> None:
        controls.on_end(record)
        _publish_plans(sprint)

    with housekeeping(sprint, replace(controls, on_end=on_end)) as kept:
        yield kept
        _publish_plans(sprint)


def _publish_plans(sprint: StoredSprint) -> None:
    for key, named in sprint.repo.state.named.live().items():
        if named.has_request:
            from sprint.report import plan_request

            with errors_only_to_inbox(sprint.repo):
                plan_request.publish(sprint.sibling(key))


def _fire(sprint: StoredSprint, controls: Controls, item_id: str, loop: str) -> FiringRecord | Idle:
    with pinging(sprint, by_hand=True):
        if loop:
            from sprint.loops import registry

            return triggers.fire_loop(sprint, controls, registry.find(sprint, loop), "user")
        is_item = item_id not in ("", *(key.id for key in last_steps.KEYS))
        if is_item and not read_view(sprint).backlog.with_id(item_id):
            raise SprintError(f"no item has the ID {item_id!r}; `items()` gives the IDs")
        return triggers.fire_and_finish(sprint, controls, item_id)


def _revert(
    sprint: StoredSprint, controls: Controls, firing: int | str, why: str
) -> FiringRecord | Idle:
    from sprint.tasks.revert import choose_revert

    return triggers.fire_task(sprint, controls, lambda: choose_revert(sprint, firing, why))


def _run(sprint: StoredSprint, controls: Controls, *, wait: bool) -> RunResult:
    from sprint.report.listing import firing_result
    from sprint.triggers.run import Pool

    pool = Pool(sprint, controls, partial(_should_wait, for_holds=wait))
    idle = pool.run(controls.workers or read_view(sprint).settings.workers)
    firings = [firing_result(sprint.repo, record) for record in pool.ended]
    if idle is None:
        return RunResult(None, "interrupted", firings)
    return RunResult(idle.state, idle.reason, firings)


def in_thread(
    handle: Handle, controls: Controls, action: Callable[[StoredSprint, Controls], Result]
) -> Result:
    """Run the action in a thread, so that a `KeyboardInterrupt` cannot cut a landing in two."""
    with (
        explaining_errors(),
        keeping_house(handle, controls) as controls,
        ThreadPoolExecutor(1, "sprint") as thread,
    ):
        running = thread.submit(action, handle._sprint, controls)
        try:
            return running.result()
        finally:
            if not running.done():
                controls.closing.set()
                controls.stop.set()


def _should_wait(idle: Idle, *, for_holds: bool) -> bool:
    if idle.state == SprintState.RUNNING:  # in another process
        return True
    needs_a_person = idle.hold and idle.hold.kind in _NEEDS_A_PERSON and not idle.hold.until
    is_stopped = idle.state in (SprintState.HELD, SprintState.PAUSED)
    return for_holds and is_stopped and not (needs_a_person or is_disabled())
