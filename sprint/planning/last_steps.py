"""What must happen between the last item and ALL CLEAR.

A named sprint merges its base in. Then the items' checks run again, and then the audit.
"""

from sprint.backlog.model import Item, ItemState
from sprint.branch import deliveries
from sprint.branch.view import View, read_view
from sprint.planning.assignment import Assignment, assign_task
from sprint.store.records import FiringRecord, Outcome, TaskKind, loop_key
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError

KINDS = (TaskKind.UPDATE, TaskKind.RECHECK, TaskKind.AUDIT)
KEYS = UPDATE, RECHECK, AUDIT = tuple(map(loop_key, KINDS))
MAX_AUDITS = 3  # in one sprint, failed ones included
MAX_AUDIT_ITEMS = 10  # from each
MAX_RECHECKS = 3  # that do not finish, since the last item

_FREE = (Outcome.HELD, Outcome.CANCELLED, Outcome.RUNNING)


def due(sprint: StoredSprint, view: View) -> Assignment | None:
    firings = _firings(sprint)
    if _is_behind(sprint, view, firings):
        return assign_update(sprint, view)
    if _is_unchecked(view, firings) and _tries_since_last_item(firings) < MAX_RECHECKS:
        return assign_task(sprint, view, TaskKind.RECHECK.value, RECHECK)
    if _is_unaudited(view, firings) and _used(firings, TaskKind.AUDIT) < MAX_AUDITS:
        return assign_task(sprint, view, TaskKind.AUDIT.value, AUDIT, agent=view.settings.audit)
    return None


def assign_update(sprint: StoredSprint, view: View) -> Assignment:
    """The base's tip takes the place of a wording, so that work for an older tip does not land."""
    base, agent = sprint.main.branch(), view.settings.default_agent
    return assign_task(sprint, view, f"merge {base.name}", UPDATE, base.tip, agent)


def why_given_up(assignment: Assignment) -> str:
    """The reason to stall, if the base could not be merged in `attempts` tries."""
    tries = (r for r in assignment.earlier if r.id >= assignment.item_record.fresh_from)
    failed = [record for record in tries if record.outcome not in _FREE]
    is_parked = any(record.outcome == Outcome.PARKED for record in failed)
    is_used_up = is_parked or len(failed) >= assignment.view.settings.attempts
    if assignment.key != UPDATE or not is_used_up:
        return ""
    advice = f"run `git {assignment.name}` on the branch yourself, or `sprint resume` to try again"
    return f"cannot {assignment.name}: {failed[-1].reason}; {advice}"


def remark(sprint: StoredSprint, view: View) -> str:
    """For ALL CLEAR, what was given up."""
    firings, text = _firings(sprint), ""
    if _is_unchecked(view, firings):
        text += f"; the items' checks were not run again, since {MAX_RECHECKS} tries did not finish"
    if _is_unaudited(view, firings):
        text += f"; the last work is unaudited, since all {MAX_AUDITS} audits are used"
    return text


def may_follow(sprint: StoredSprint, record: FiringRecord) -> bool:
    """Whether this firing built the last item, and the sprint has not ended with it."""
    has_ended = sprint.state.progress.get().all_clear
    if has_ended or record.kind != TaskKind.ITEM or not record.outcome.is_success:
        return False
    with ignoring("the next firing reports it", SprintError):
        return not any(item.unfinished for item in read_view(sprint).backlog.items)
    return False


def items_to_recheck(sprint: StoredSprint, view: View) -> list[Item]:
    return _landed_with_checks(view, _firings(sprint))


def _firings(sprint: StoredSprint) -> list[FiringRecord]:
    """Those of this sprint, unless it is over."""
    progress = sprint.state.progress.get()
    return [] if progress.all_clear else sprint.state.firings(progress.first_firing)


def _landed_with_checks(view: View, firings: list[FiringRecord]) -> list[Item]:
    """The done items that have a check, apart from one that passed it on this very commit."""
    built = (r for r in firings if r.kind == TaskKind.ITEM and r.outcome.is_success)
    commits = {record.item_id: record.commit for record in built}
    done = (item for item in view.backlog.in_state(ItemState.DONE) if item.key.id in commits)
    return [item for item in done if item.checks and commits[item.key.id] != view.branch.tip]


def _is_behind(sprint: StoredSprint, view: View, firings: list[FiringRecord]) -> bool:
    """Once after the last item is enough, or a busy base would put ALL CLEAR off for ever."""
    has_conflict = sprint.key and sprint.state.item(deliveries.PLAN).tending.has_conflict
    if not (has_conflict or (sprint.key and _has_item_after(firings, TaskKind.UPDATE))):
        return False
    return not sprint.git.contains(view.branch.tip, sprint.main.branch().tip)


def _is_unchecked(view: View, firings: list[FiringRecord]) -> bool:
    return _has_item_after(firings, TaskKind.RECHECK) and bool(_landed_with_checks(view, firings))


def _is_unaudited(view: View, firings: list[FiringRecord]) -> bool:
    return bool(view.settings.audit) and _has_item_after(firings, TaskKind.AUDIT)


def _has_item_after(firings: list[FiringRecord], step: TaskKind) -> bool:
    """Whether an item was built after the last step of this kind that succeeded."""
    successes = [record.kind for record in firings if record.outcome.is_success]
    return [kind for kind in successes if kind in (TaskKind.ITEM, step)][-1:] == [TaskKind.ITEM]


def _tries_since_last_item(firings: list[FiringRecord]) -> int:
    last = max(record.id for record in firings if record.kind == TaskKind.ITEM)
    return _used([record for record in firings if record.id > last], TaskKind.RECHECK)


def _used(firings: list[FiringRecord], step: TaskKind) -> int:
    return sum(record.kind == step and record.outcome not in _FREE for record in firings)
