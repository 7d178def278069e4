"""Reopening the items whose pull requests were reverted after their merge."""

from sprint.branch import deliveries
from sprint.remote import transport
from sprint.remote.forge.protocol import PullRequest
from sprint.store.records import ItemRecord
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.patterns import regex

_REVERTS = regex(r"(?m)^\s*(?:This reverts commit ([0-9a-f]{40,64})|Reverts \S*(#\d+))")
_MAX_REVERTS = 100  # the latest are read


def notice(sprint: StoredSprint, read: dict[str, PullRequest]) -> None:
    """An item that the owner has rejected is built again. Any other is parked."""
    for item_id, item_record in sprint.state.items(having="revert_request").items():
        if (request := read.get(item_record.revert_request)) and not request.is_open:
            _end_rejection(sprint, item_id, request)
    if merged := sprint.state.items(having="merged_as"):
        reverted = _named_in_reverts(sprint)
        for item_id, item_record in merged.items():
            if reverted.intersection(item_record.merged_as):
                with sprint.state.changing_item(item_id) as changed:
                    _reopen(changed)


def _end_rejection(sprint: StoredSprint, item_id: str, request: PullRequest) -> None:
    with ignoring("the next firing fetches again", transport.Unreachable):
        transport.fetch(sprint)  # the item must start from the revert
    deliveries.delete_head(sprint, request.head)
    with sprint.state.changing_item(item_id) as item_record:
        if request.is_merged:
            _reopen(item_record)
        item_record.revert_request = item_record.rejection = ""


def _named_in_reverts(sprint: StoredSprint) -> set[str]:
    """Commits as git names them, and requests as GitHub does."""
    search = ("-n", str(_MAX_REVERTS), "-E", "--grep=This reverts commit|Reverts ")
    messages = sprint.git("log", "--format=%B", *search, sprint.ref, "--")
    return {commit or number for commit, number in _REVERTS.findall(messages)}


def _reopen(item_record: ItemRecord) -> None:
    why = item_record.rejection
    item_record.reopen = why or "Its pull request was reverted after the merge"
    item_record.answers += [f"An earlier landing of this was reverted. {why}".strip()]
    item_record.park_after_reopening = not why
    item_record.merged_as = []
    item_record.revert_request = item_record.rejection = ""
