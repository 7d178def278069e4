"""Items and firings as `sprint list`, `sprint log` and the API show them."""

import msgspec
from msgspec.structs import replace

from sprint import results
from sprint.backlog.model import Backlog, Item, ItemState, Key
from sprint.remote import remote_firings
from sprint.store.claims import live_claims, own_claims
from sprint.store.records import FiringRecord, Outcome
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint

_RUNNER_DIED = "the runner died; the next firing recovers its work"


def items(backlog: Backlog, sprint: StoredSprint | None = None) -> list[results.ItemResult]:
    """With a project, the items that are being built show as running."""
    running = _running_keys(backlog, sprint) if sprint else set()
    return [item_result(item, is_running=item.key in running) for item in backlog.items]


def item_result(item: Item, *, is_running: bool = False) -> results.ItemResult:
    return results.ItemResult(
        name=item.name,
        line=item.line,
        state=ItemState.RUNNING if is_running else item.state,
        id=item.key.id,
        text=item.title,
        reason=item.reason,
        headings=item.headings,
        needs=list(item.needs),
        checks=list(item.checks),
        agent=item.agent,
        description=item.description,
        file=item.file,
    )


def firing_records(repo: Repository, first: int = 0) -> list[FiringRecord]:
    """A firing whose runner has died shows as crashed, even before another has recovered it."""
    with repo.lock():
        live = {claim.firing for claim in live_claims(repo)}
        live |= {record.id for record in remote_firings.running(repo)}
        records = repo.state.firings(first)
    return [
        replace(record, outcome=Outcome.CRASHED, reason=_RUNNER_DIED)
        if record.outcome == Outcome.RUNNING and record.id not in live
        else record
        for record in records
    ]


def firing_result(repo: Repository, record: FiringRecord) -> results.FiringResult:
    derived = {"work": record.kept_work, "logs": str(repo.logs_of(record.id))}
    derived["sprint"] = StoredSprint(repo, record.sprint).name
    return msgspec.convert(msgspec.structs.asdict(record) | derived, results.FiringResult)


def _running_keys(backlog: Backlog, sprint: StoredSprint) -> set[Key]:
    running = [backlog.find(claim.key) for claim in own_claims(sprint)]
    running += [backlog.with_id(record.item_id) for record in remote_firings.of(sprint)]
    return {item.key for item in running if item and item.unfinished}
