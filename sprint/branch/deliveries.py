"""Items whose work is delivered, but which the backlog does not show as done yet.

Only a landing by pull request leaves an item so, until its `reconcile` learns how that ended.
"""

from collections.abc import Iterator

from sprint.backlog.model import Item
from sprint.settings.message_kinds import MessageKind
from sprint.store.project import Project
from sprint.store.records import FiringRecord, ItemRecord
from sprint.system.errors import SprintError

Pending = dict[str, ItemRecord]  # by item ID


def remember(project: Project, record: FiringRecord) -> None:
    """Make the firing's item wait for what the firing delivered."""
    with project.state.changing_item(record.item_id) as item_record:
        item_record.request = record.pull_request


def announce(project: Project, record: FiringRecord) -> None:
    if record.pull_request:
        project.announce(MessageKind.PULL_REQUEST, f"{record.item}: {record.pull_request}")


def pending(project: Project) -> Pending:
    return project.state.items(having="request")


def is_pending(item_record: ItemRecord) -> bool:
    return bool(item_record.request)


def refuse_if_pending(project: Project, item: Item) -> None:
    if url := project.state.item(item.key.id).request:
        raise SprintError(f"{item.name} waits for {url}; merge or close that")


def accepted(delivered: Pending) -> set[str]:
    """Return the IDs of the items whose work has reached the branch, and only lacks its tick."""
    return {item_id for item_id, record in delivered.items() if record.merged}


def waits(project: Project, delivered: Pending) -> Iterator[tuple[str, str]]:
    """Yield each item's ID with what it waits for: its own delivery, or its proposer's."""
    if not delivered:
        return
    for item_id, record in delivered.items():
        yield item_id, f"its pull request {record.request}"
    for item_id, record in project.state.items(having="proposed_by").items():
        origin = delivered.get(record.proposed_by)
        if origin and not origin.merged:
            yield item_id, f"the pull request {origin.request}"
