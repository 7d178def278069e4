"""Every firing in a history, landed or not, what they cost, and the holds between them."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from sprint.branch import trailers
from sprint.branch.trailers import CommitOutcome
from sprint.planning.holds import ANNOUNCEMENT
from sprint.report.history import History, is_within
from sprint.report.landings import LandedChange
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import FiringRecord, Outcome, TaskKind
from sprint.system.text import dollars

SETBACKS = ("failed", "crashed", "parked", "held", "cancelled", "partial")


class FiringSpan(Struct, frozen=True):
    firing: int | None
    item: str
    item_id: str
    sprint: str  # the name of a named sprint
    outcome: str
    start: datetime
    end: datetime
    is_loop: bool
    is_charged: bool  # an agent ran, so there is a cost even if it is unknown
    usd: float | None
    worker: int | None = None  # git log does not say
    reason: str = ""
    commit: str = ""
    cost_is_incomplete: bool = False


class HoldSpan(Struct, frozen=True):
    start: datetime
    end: datetime | None  # None if the hold has not ended
    reason: str


class Cost(Struct, frozen=True):
    """A cost that was not reported is unknown, never 0."""

    usd: float | None
    unpriced: int  # firings whose agent reported no cost, or not all of it

    def __str__(self) -> str:
        if self.usd is None:
            return "unknown"
        return f"{dollars(self.usd)} + unknown" if self.unpriced else dollars(self.usd)


def gather(history: History, landings: list[LandedChange]) -> list[FiringSpan]:
    """Every firing, in the order in which they started."""
    runs, in_log = [], {c.firing for c in history.commits if c.outcome == CommitOutcome.REJECTED}
    for landing in landings:
        record = history.record_of(landing.commit)
        if record and record.id not in in_log:
            in_log.add(record.id)
            runs.append(_recorded(history, record, landing.outcome, landing.commit.id))
        else:
            runs.append(_logged(landing))
    others = (record for record in _records_in_range(history) if record.id not in in_log)
    runs += [_recorded(history, record, record.outcome) for record in others]
    return sorted(runs, key=lambda run: (run.start, run.firing or 0))


def holds(history: History) -> list[HoldSpan]:
    """List the holds.

    A hold's end is not recorded, so each lasts until the next hold, or the next firing that is not
    held.
    """
    messages = [message for message in history.messages if message.kind == MessageKind.HOLD]
    of_items = (r for r in history.firings.values() if r.kind == TaskKind.ITEM)
    working = sorted(r.started for r in of_items if r.outcome != Outcome.HELD)
    found = []
    for number, message in enumerate(messages):
        after = bisect_left(working, message.time)
        ends = working[after : after + 1] + [m.time for m in messages[number + 1 : number + 2]]
        reason = message.text.removeprefix(f"{ANNOUNCEMENT}: ")
        found.append(HoldSpan(message.time, min(ends, default=None), reason))
    return found


def total_cost(runs: list[FiringSpan]) -> Cost:
    known = [run.usd for run in runs if run.usd is not None]
    charged = (run for run in runs if run.is_charged and run.outcome != Outcome.RUNNING)
    unpriced = sum(run.usd is None or run.cost_is_incomplete for run in charged)
    return Cost(sum(known) if known else None, unpriced)


def _records_in_range(history: History) -> Iterator[FiringRecord]:
    """The firings in the range's period, and the earlier attempts at the items that it lands."""
    if not history.revisions:
        yield from history.firings.values()
        return
    period = history.period
    landed = {commit.firing for commit in history.landings if not commit.is_loop}
    lands_in_range: dict[str, bool] = {}
    for record in reversed(history.firings.values()):
        if record.outcome == Outcome.LANDED:
            lands_in_range[record.item_id] = record.id in landed
        elif is_within(record.started, period) or lands_in_range.get(record.item_id):
            yield record


def _recorded(history: History, record: FiringRecord, outcome: str, commit: str = "") -> FiringSpan:
    return FiringSpan(
        firing=record.id,
        item=record.item,
        item_id=record.item_id,
        sprint=history.sprint_names.get(record.sprint, ""),
        outcome=outcome,
        start=record.started,
        end=max(record.started, record.finished or record.started),
        is_loop=record.kind not in (TaskKind.ITEM, TaskKind.UPDATE, TaskKind.MERGE),
        is_charged=record.called or record.usd is not None,
        usd=record.usd,
        worker=record.worker,
        reason=record.reason,
        commit=commit,
        cost_is_incomplete=record.cost_is_incomplete,
    )


def _logged(landing: LandedChange) -> FiringSpan:
    commit = landing.commit
    start = commit.started or commit.finished or commit.time
    is_command = commit.is_loop and trailers.AGENT not in commit.trailers
    return FiringSpan(
        firing=commit.firing,
        item=commit.item or commit.subject,
        item_id=commit.item_id,
        sprint=commit.sprint,
        outcome=landing.outcome,
        start=start,
        end=max(start, commit.finished or start),
        is_loop=commit.is_loop,
        is_charged=not is_command or commit.usd is not None,
        usd=commit.usd,
        commit=commit.id,
    )
