"""The firings that merge a named sprint into its base."""

from functools import partial

from sprint.firing.context import Controls
from sprint.planning.assignment import Idle
from sprint.store.records import FiringRecord, Outcome
from sprint.store.stored_sprint import StoredSprint
from sprint.tasks.merges import choose_merge, choose_update
from sprint.triggers.fire import fire_task


def fire_merge(
    sprint: StoredSprint, controls: Controls, *, squash: bool, subject: str, force: bool
) -> FiringRecord | Idle:
    """Merge a named sprint into its base.

    If the two conflict or fail the gate together, its agent first merges the base in.
    """
    choose = partial(choose_merge, sprint, squash=squash, subject=subject, force=force)
    result = fire_task(sprint.main, controls, choose)
    if isinstance(result, Idle) or result.outcome != Outcome.FAILED:
        return result
    if sprint.git.contains(sprint.ref, sprint.main.branch().tip):  # the branch fails by itself
        return result
    for _ in range(2 if result.gate_failure else 1):  # a clean merge is tried without an agent
        result = fire_task(sprint, controls, partial(choose_update, sprint))
        if isinstance(result, Idle) or result.outcome != Outcome.FAILED:
            break
    if isinstance(result, FiringRecord) and result.outcome == Outcome.LANDED:
        return fire_task(sprint.main, controls, choose)
    return result
