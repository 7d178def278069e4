"""Who pays for a firing's ending: the sprint with a hold, an item with an attempt, or nobody."""

from dataclasses import dataclass

from msgspec.structs import replace

from sprint.branch import deliveries, uncommitted
from sprint.planning import budget, holds, parking, usage_limits
from sprint.planning.continuing import MAX_SITTINGS
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Conflicted, Ending, Failed, Held, InTheWay, Parked, Partial
from sprint.store.project import Project
from sprint.store.records import FiringRecord, HoldKind, Outcome
from sprint.system.text import count, one_line

_FREE_CONFLICTS = 10


def apply_ending(project: Project, record: FiringRecord, ending: Ending) -> None:
    """It needs only the record, since the firing may have died, or have run in another clone."""
    _update_holds(project, record, ending)
    account = (_ItemAccount if record.kind.has_attempts else _RunAccount)(project, record)
    with project.state.changing_item(record.item_id) as item_record:
        paths = ending.paths if isinstance(ending, InTheWay) else ()
        item_record.in_the_way = uncommitted.encode(paths)
    if isinstance(ending, InTheWay):
        project.announce(account.waiting_kind, f"{record.item} waits: {record.reason}")
    elif ending.outcome.is_success:
        _record_success(project, record)
        account.credit()
    else:
        account.charge(ending)


@dataclass
class _ItemAccount:
    """An item has attempts, sittings and a budget, and is parked when one of them is used up."""

    project: Project
    record: FiringRecord
    waiting_kind = MessageKind.WARNING  # a hold is announced when no other item is left

    def credit(self) -> None:
        self.project.state.progress.end_parked_streak()
        deliveries.remember(self.project, self.record)

    def charge(self, ending: Ending) -> None:
        record = self.record
        if note := record.reason if isinstance(ending, Parked) else self._use_attempt(ending):
            if record.outcome != Outcome.CRASHED:
                record.outcome = Outcome.PARKED
            parking.park(self.project, record.item_id, record.item, parking.note_of(record, note))

    def _use_attempt(self, ending: Ending) -> str:
        """Count the ending if it is the item's fault. Returns the reason to park it, if any."""
        project, record, settings = self.project, self.record, self.project.last_settings
        with project.state.changing_item(record.item_id) as item:
            item.conflicts += isinstance(ending, Conflicted)
            is_one_too_many = isinstance(ending, Conflicted) and item.conflicts > _FREE_CONFLICTS
            item.attempts += isinstance(ending, Failed) or is_one_too_many
        if item.attempts >= settings.attempts:
            project.state.progress.extend_parked_streak()
            last = one_line(record.reason, 400)
            return f"{count(item.attempts, 'attempt')} failed; the last: {last}"
        if used_up := _use_sitting(project, record, ending):
            return used_up
        accounts = budget.item_account(project, settings.budget, record.item_id)
        return "" if record.finished_work else "".join(account.spent for account in accounts)


@dataclass
class _RunAccount:
    """Any other task has no attempts, and each of its runs has the whole of `budget.item`."""

    project: Project
    record: FiringRecord
    waiting_kind = MessageKind.HOLD

    def credit(self) -> None:
        """`sprint.loops.lifetime` reads what a success means for the loop from the record."""

    def charge(self, ending: Ending) -> None:
        project, record = self.project, self.record
        if used_up := _use_sitting(project, record, ending):
            record.outcome, record.reason = Outcome.PARKED, used_up
        if not (record.finished_work or record.outcome.goes_on):
            with project.state.changing_item(record.item_id) as item_record:
                item_record.restart(record.id + 1)


def _use_sitting(project: Project, record: FiringRecord, ending: Ending) -> str:
    """Count paid work that is unfinished and uses no attempt. Returns why to park, if it is so."""
    was_cut_off = isinstance(ending, Held) and not record.finished_work
    if not (isinstance(ending, Partial) or (was_cut_off and (record.usd or record.tokens))):
        return ""
    with project.state.changing_item(record.item_id) as item_record:
        item_record.sittings += 1
    if item_record.sittings < MAX_SITTINGS:
        return ""
    last = one_line(record.reason, 300)
    return f"It is unfinished after {MAX_SITTINGS} sittings; split it, or retry. The last: {last}"


def _update_holds(project: Project, record: FiringRecord, ending: Ending) -> None:
    if not isinstance(ending, Held):
        holds.lift_if_disproved(project, record)
    elif ending.hold.kind == HoldKind.LIMIT:
        usage_limits.record_limit(project, ending.agent, replace(ending.hold, reason=record.reason))
    else:
        holds.place(project, replace(ending.hold, reason=record.reason))


def _record_success(project: Project, record: FiringRecord) -> None:
    usage_limits.forget_expired(project, record.agent)
    with project.state.changing_item(record.item_id) as item_record:
        item_record.restart(record.id + 1)
        item_record.answers = []
    deliveries.announce(project, record)
    project.state.scheduling.add_requests(record.requests)
    for text in record.followups:
        project.announce(MessageKind.FOLLOWUP, f"{record.item} proposes: {text}")
