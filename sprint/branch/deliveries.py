"""Items whose work is delivered, but which the backlog does not show as done yet.

Only a landing by pull request leaves an item so, until its `reconcile` learns how that ended.
"""

from collections.abc import Iterator

from sprint.backlog.model import Item
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import FiringRecord, ItemRecord
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import SprintError

Pending = dict[str, ItemRecord]  # by item ID


def remember(sprint: StoredSprint, record: FiringRecord) -> None:
    """Make the firing's item wait for what the firing delivered."""
    with sprint.state.changing_item(record.item_id) as item_record:
        item_record.request = record.pull_request


def announce(repo: Repository, record: FiringRecord) -> None:
    if record.pull_request:
        repo.announce(MessageKind.PULL_REQUEST, f"{record.item}: {record.pull_request}")


def pending(sprint: StoredSprint) -> Pending:
    return sprint.state.items(having="request")


def is_pending(item_record: ItemRecord) -> bool:
    return bool(item_record.request)


def refuse_if_pending(sprint: StoredSprint, item: Item) -> None:
    if url := sprint.state.item(item.key.id).request:
        raise SprintError(f"{item.name} waits for {url}; merge or close that")


def accepted(delivered: Pending) -> set[str]:
    """Return the IDs of the items whose work has reached the branch, and only lacks its tick."""
    return {item_id for item_id, record in delivered.items() if record.merged}


def waits(sprint: StoredSprint, delivered: Pending) -> Iterator[tuple[str, str]]:
    """Yield each item's ID with what it waits for: its own delivery, or its proposer's."""
    if not delivered:
        return
    for item_id, record in delivered.items():
        yield item_id, f"its pull request {record.request}"
    for item_id, record in sprint.state.items(having="proposed_by").items():
        origin = delivered.get(record.proposed_by)
        if origin and not origin.merged:
            yield item_id, f"the pull request {origin.request}"
