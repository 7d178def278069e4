"""The message of the commit that a firing lands."""

from sprint.branch import trailers
from sprint.firing.context import Firing
from sprint.firing.task import Undo
from sprint.tasks.templates import subject


def commit_message(firing: Firing) -> str:
    return _of_rejection(firing, firing.undo) if firing.undo else _of_landing(firing)


def _of_landing(firing: Firing) -> str:
    project, record = firing.project, firing.record
    spend = project.state.spend(firing.plan.memory.counted_from, record.item_id)
    found = {
        trailers.FIRING: record.id,
        trailers.ITEM: record.item,
        trailers.ITEM_ID: record.item_id,
        trailers.LOOP: record.loop,
        trailers.OUTCOME: "landed",
        trailers.STARTED: record.started.isoformat(timespec="seconds"),
        trailers.FINISHED: project.clock().isoformat(timespec="seconds"),
        trailers.AGENT: record.agent,
        trailers.ATTEMPT: record.attempt,
        trailers.COST: None if spend.usd is None else f"{spend.usd:.4f}",
        trailers.TOKENS: spend.tokens,
        trailers.SCHEDULE: firing.controls.schedule,
        trailers.REDO: None if record.loop else project.state.landings().get(record.item_id),
    }
    return trailers.compose(
        firing.secrets.mask(subject(firing.plan, record.id)), record.summary, found
    )


def _of_rejection(firing: Firing, undo: Undo) -> str:
    found = {
        trailers.FIRING: firing.record.id,
        trailers.ITEM: undo.item,
        trailers.ITEM_ID: undo.item_id,
        trailers.OUTCOME: "rejected",
        trailers.REVERTS: undo.firing,
        trailers.REASON: firing.secrets.mask(undo.why),
    }
    title, _, rest = trailers.compose(f"revert: {undo.item}", "", found).partition("\n\n")
    return f"{title}\n\nThis reverts commit {undo.commit}.\n\n{rest}"
