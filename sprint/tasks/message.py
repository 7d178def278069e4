"""The message of the commit that a firing lands."""

from sprint.branch import trailers
from sprint.branch.trailers import CommitOutcome
from sprint.firing.context import Firing
from sprint.store.records import TaskKind


def landing_message(firing: Firing, subject: str, redo: int | None = None, closes: str = "") -> str:
    """`redo` is the firing that landed the same item before it was reopened.

    Only the owner's item can close an issue. An agent may have named a follow-up or a loop.
    """
    sprint, record = firing.sprint, firing.record
    spend = sprint.state.spend(firing.assignment.item_record.counted_from, record.item_id)
    values = {
        trailers.FIRING: record.id,
        trailers.ITEM: record.item,
        trailers.ITEM_ID: record.item_id,
        trailers.LOOP: record.loop,
        trailers.OUTCOME: CommitOutcome.LANDED,
        trailers.STARTED: record.started.isoformat(timespec="seconds"),
        trailers.FINISHED: sprint.clock().isoformat(timespec="seconds"),
        trailers.AGENT: record.agent,
        trailers.ATTEMPT: record.attempt,
        trailers.COST: None if spend.usd is None else f"{spend.usd:.4f}",
        trailers.TOKENS: spend.tokens,
        trailers.SCHEDULE: firing.controls.schedule,
        trailers.REDO: redo,
        "Closes": closes.removeprefix("Closes "),
    }
    may_close = record.kind == TaskKind.ITEM and not firing.assignment.item_record.proposed
    subject = firing.secrets.mask(subject)
    return trailers.compose(subject, record.summary, values, may_close=may_close)
