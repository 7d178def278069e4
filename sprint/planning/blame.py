"""Who pays for a firing's ending: the sprint with a hold, an item with an attempt, or nobody."""

from msgspec.structs import replace

from sprint.branch import deliveries, uncommitted
from sprint.planning import budget, holds, parking, usage_limits
from sprint.planning.continuing import MAX_SITTINGS
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Conflicted, Ending, Failed, Held, InTheWay, Parked, Partial
from sprint.store.records import FiringRecord, HoldKind, Outcome, TaskKind
from sprint.store.stored_sprint import StoredSprint
from sprint.system.text import count, one_line

_FREE_CONFLICTS = 10


def apply_ending(sprint: StoredSprint, record: FiringRecord, ending: Ending) -> tuple[Outcome, str]:
    """Charge whoever pays for the ending, and return the firing's final outcome and reason.

    It needs only the record, since the firing may have died, or have run in another clone.
    """
    _update_holds(sprint, record, ending)
    with sprint.state.changing_item(record.item_id) as item_record:
        paths = ending.paths if isinstance(ending, InTheWay) else ()
        item_record.in_the_way = uncommitted.encode(paths)
    if isinstance(ending, InTheWay):
        # An item's wait is announced as a hold only when no other item is left.
        kind = MessageKind.WARNING if record.kind == TaskKind.ITEM else MessageKind.HOLD
        sprint.announce(kind, f"{record.item} waits: {record.reason}")
    elif ending.outcome.is_success:
        _record_success(sprint, record)
    elif record.kind.has_attempts:
        return _charge_item(sprint, record, ending), record.reason
    elif used_up := _charge_run(sprint, record, ending):
        return Outcome.PARKED, used_up
    return record.outcome, record.reason


def _charge_item(sprint: StoredSprint, record: FiringRecord, ending: Ending) -> Outcome:
    """Park the item if it needs a person, or its attempts, sittings or budget are used up."""
    note = record.reason if isinstance(ending, Parked) else _use_attempt(sprint, record, ending)
    if not note:
        return record.outcome
    parking.park(sprint, record.item_id, record.item, parking.note_of(record, note))
    return Outcome.CRASHED if record.outcome == Outcome.CRASHED else Outcome.PARKED


def _use_attempt(sprint: StoredSprint, record: FiringRecord, ending: Ending) -> str:
    """Count the ending if it is the item's fault. Returns the reason to park it, if any."""
    settings = sprint.repo.last_settings
    with sprint.state.changing_item(record.item_id) as item:
        item.conflicts += isinstance(ending, Conflicted)
        is_one_too_many = isinstance(ending, Conflicted) and item.conflicts > _FREE_CONFLICTS
        item.attempts += isinstance(ending, Failed) or is_one_too_many
    if item.attempts >= settings.attempts:
        sprint.state.progress.extend_parked_streak()
        return f"{count(item.attempts, 'attempt')} failed; the last: {one_line(record.reason, 400)}"
    if used_up := _use_sitting(sprint, record, ending):
        return used_up
    accounts = budget.item_account(sprint, settings.budget, record.item_id)
    return "" if record.finished_work else "".join(account.spent for account in accounts)


def _charge_run(sprint: StoredSprint, record: FiringRecord, ending: Ending) -> str:
    """Count a sitting, and return why to park. Each run has the whole of `budget.item`."""
    used_up = _use_sitting(sprint, record, ending)
    goes_on = record.outcome.goes_on and not used_up
    if not (record.finished_work or goes_on):
        with sprint.state.changing_item(record.item_id) as item_record:
            item_record.restart(record.id + 1)
    return used_up


def _use_sitting(sprint: StoredSprint, record: FiringRecord, ending: Ending) -> str:
    """Count paid work that is unfinished and uses no attempt. Returns why to park, if it is so."""
    was_cut_off = isinstance(ending, Held) and not record.finished_work
    if not (isinstance(ending, Partial) or (was_cut_off and (record.usd or record.tokens))):
        return ""
    with sprint.state.changing_item(record.item_id) as item_record:
        item_record.sittings += 1
    if item_record.sittings < MAX_SITTINGS:
        return ""
    last = one_line(record.reason, 300)
    return f"It is unfinished after {MAX_SITTINGS} sittings; split it, or retry. The last: {last}"


def _update_holds(sprint: StoredSprint, record: FiringRecord, ending: Ending) -> None:
    if not isinstance(ending, Held):
        holds.lift_if_disproved(sprint, record)
    elif ending.hold.kind == HoldKind.LIMIT:
        usage_limits.record_limit(sprint, ending.agent, replace(ending.hold, reason=record.reason))
    else:
        holds.place(sprint, replace(ending.hold, reason=record.reason))


def _record_success(sprint: StoredSprint, record: FiringRecord) -> None:
    usage_limits.forget_expired(sprint.repo, record.agent)
    with sprint.state.changing_item(record.item_id) as item_record:
        item_record.restart(record.id + 1)
        del item_record.answers[: record.heard]
        if not item_record.answers:
            item_record.reopen = ""
        elif record.kind == TaskKind.ITEM and not record.pull_request:  # told as it landed
            item_record.reopen = item_record.answers[-1]
    if record.commit:
        sprint.state.progress.set_protected(is_protected=False)
    if record.kind == TaskKind.ITEM:
        sprint.state.progress.end_parked_streak()
        deliveries.remember(sprint, record)
    deliveries.announce(sprint, record)
    sprint.repo.state.scheduling.add_requests(record.requests)
    if record.question:
        sprint.announce(MessageKind.QUESTION, f"{record.item} asks: {record.question}")
    for text in record.followups:
        sprint.announce(MessageKind.FOLLOWUP, f"{record.item} proposes: {text}")
