"""Items whose work is delivered, but which the backlog's file does not show as done.

An item waits while its pull request is open. After the merge its tick is in the shared state, until
it can be written.
"""

from collections.abc import Iterator

from sprint.backlog.model import Backlog, Item, ItemState
from sprint.remote import transport
from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import Settings
from sprint.store.forge_records import Tending
from sprint.store.records import FiringRecord, ItemRecord, loop_key
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.system.errors import SprintError
from sprint.system.text import count

Pending = dict[str, ItemRecord]  # by item ID

PLAN = loop_key("request").id  # in place of an item's ID, for the request of a whole plan


def remember(sprint: StoredSprint, record: FiringRecord) -> None:
    """Make an item wait for its pull request. Without one, a success needs a stored tick."""
    with sprint.state.changing_item(record.item_id) as item_record:
        item_record.request = record.pull_request
        item_record.merged = not record.pull_request and (record.is_added or not record.commit)
        item_record.is_unticked &= bool(record.pull_request)
        item_record.tending.has_conflict = False


def announce(sprint: StoredSprint, record: FiringRecord) -> None:
    if record.pull_request:
        sprint.repo.announce_once(MessageKind.PULL_REQUEST, f"{record.item}: {record.pull_request}")


def pending(sprint: StoredSprint) -> Pending:
    """The records of the items that have a pull request, whether it is open or merged."""
    return {key: x for key, x in sprint.state.items(having="request").items() if key != PLAN}


def is_open(item_record: ItemRecord) -> bool:
    return bool(item_record.request) and not item_record.merged


def in_review(sprint: StoredSprint, backlog: Backlog) -> list[Item]:
    """The items that wait for their own pull requests."""
    open_ids = {item_id for item_id, record in pending(sprint).items() if is_open(record)}
    return [item for item in backlog.in_state(ItemState.WAITING) if item.key.id in open_ids]


def needs_revision(item_record: ItemRecord) -> bool:
    return is_open(item_record) and bool(item_record.answers or item_record.tending.has_conflict)


def head_of(sprint: StoredSprint, item_record: ItemRecord) -> Branch | None:
    """The branch of the item's pull request, as last fetched."""
    name, remote = item_record.tending.head, sprint.repo.remote
    tip = name and sprint.git.resolve(f"refs/remotes/{remote}/{name}")
    return Branch(name, tip, None, "", remote) if tip else None


def delete_head(sprint: StoredSprint, name: str) -> None:
    """Delete the branch of a request that has ended. The forge may have done so already."""
    if name.startswith(transport.HEAD_PREFIXES):
        transport.push(sprint, f":refs/heads/{name}")


def only_commit(item_record: ItemRecord) -> str:
    """The commit that holds the item's merged request, unless it takes several."""
    commits = {name for name in item_record.merged_as if not name.startswith("#")}
    return commits.pop() if len(commits) == 1 else ""


def forget_request(item_record: ItemRecord) -> None:
    item_record.requests += bool(item_record.request)
    item_record.request, item_record.merged, item_record.tending = "", False, Tending()


def refuse_if_pending(sprint: StoredSprint, item: Item) -> None:
    if is_open(item_record := sprint.state.item(item.key.id)) and item.state != ItemState.PARKED:
        advice = "merge or close that, or have it revised with `sprint tell`"
        raise SprintError(f"{item.name} waits for {item_record.request}; {advice}")


def waits(sprint: StoredSprint, backlog: Backlog, settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield each item's ID with what it waits for: its request, its proposer's, or fewer open."""
    if not (delivered := {key: x for key, x in pending(sprint).items() if is_open(x)}):
        return
    for item_id, record in delivered.items():
        if not (needs_revision(record) and head_of(sprint, record)):
            trouble = f": {record.tending.trouble}" if record.tending.trouble else ""
            yield item_id, f"its pull request {record.request}{trouble}"
    for item_id, record in sprint.state.items(having="proposed_by").items():
        if origin := delivered.get(record.proposed_by):
            yield item_id, f"the pull request {origin.request}"
    if settings.land == "pr" and len(delivered) >= settings.pr.max_open:
        what = f"one of {count(len(delivered), 'open pull request')} to end (`pr.max_open`)"
        ready = (item.key.id for item in backlog.in_state(ItemState.OPEN))
        yield from ((item_id, what) for item_id in ready if item_id not in delivered)
