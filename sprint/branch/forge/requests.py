"""Following pull requests through their lives: merged, closed and reopened."""

from sprint.backlog.model import Item, ItemState
from sprint.branch import added_items, backlog_commits, deliveries, trailers
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.forge import feedback, reverts
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_view
from sprint.remote import transport
from sprint.remote.forge.protocol import Forge, PullRequest
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Held
from sprint.store.records import ItemRecord
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.text import head

_CLOSED = "Its pull request was closed"


def urls(sprint: StoredSprint, view: View) -> list[str]:
    """The requests to read: the open ones, and the closed ones of items that are still parked."""
    parked = {item.key.id for item in view.backlog.in_state(ItemState.PARKED)}
    closed = sprint.state.items(having="closed_request")
    found = [x.request for x in sprint.state.items(having="request").values() if not x.merged]
    found += (x.revert_request for x in sprint.state.items(having="revert_request").values())
    return found + [x.closed_request for key, x in closed.items() if key in parked]


def follow(sprint: StoredSprint, view: View, read: dict[str, PullRequest]) -> View:
    """Record which requests were merged, closed, reopened or reverted."""
    for item_id, item_record in sprint.state.items(having="closed_request").items():
        request, item = read.get(item_record.closed_request), view.backlog.with_id(item_id)
        if request and item and (request.is_open or _is_in_base(sprint, request)):
            view = _take_up_again(sprint, view, item, request)
    for item_id, item_record in deliveries.pending(sprint).items():
        item, request = view.backlog.with_id(item_id), read.get(item_record.request)
        if not item:
            _follow_without_item(sprint, item_id, request)
        elif request and not request.is_open:
            _record_end(sprint, item, request)
    if (request := read.get(sprint.state.item(deliveries.PLAN).request)) and not request.is_open:
        _record_end_of_plan(sprint, request)
    reverts.notice(sprint, read)
    return _write_ticks(sprint, read_view(sprint, view.settings))


def tend(sprint: StoredSprint, view: View, forge: Forge, read: dict[str, PullRequest]) -> View:
    """Pass on each open request's feedback. That on a plan goes to the item that landed last."""
    still_open = {url: request for url, request in read.items() if request.is_open}
    for item_id, item_record in deliveries.pending(sprint).items():
        item, request = view.backlog.with_id(item_id), still_open.get(item_record.request)
        if request and item and item.unfinished:
            feedback.tend(sprint, forge, request, item_id, item)
    if request := still_open.get(sprint.state.item(deliveries.PLAN).request):
        last = sprint.state.last_landed_item()
        if last and (item := view.backlog.with_id(last.item_id)):
            feedback.tend(sprint, forge, request, deliveries.PLAN, item)
    return read_view(sprint, view.settings) if still_open else view


def _record_end_of_plan(sprint: StoredSprint, request: PullRequest) -> None:
    with sprint.state.changing_item(deliveries.PLAN) as item_record:
        item_record.merged = _is_in_base(sprint, request)
        trouble = "" if item_record.merged else "it was closed; reopen it, or drop the sprint"
        feedback.note_trouble(sprint, request.url, item_record.tending, trouble)


def _is_in_base(sprint: StoredSprint, request: PullRequest) -> bool:
    return request.is_merged and request.base == sprint.main.branch_name


def _record_end(sprint: StoredSprint, item: Item, request: PullRequest) -> None:
    if _is_in_base(sprint, request):
        with ignoring("the next firing fetches again", transport.Unreachable):
            transport.fetch(sprint)  # items that need this one must start from the merge
    deliveries.delete_head(sprint, request.head)  # first, so that it is tried again after a crash
    with sprint.state.changing_item(item.key.id) as item_record:
        if _is_in_base(sprint, request):
            _record_merge(sprint, item, request, item_record)
        else:
            _record_close(sprint, item, request, item_record)


def _record_merge(
    sprint: StoredSprint, item: Item, request: PullRequest, item_record: ItemRecord
) -> None:
    """Feedback that no revision has had is dropped. What the owner has told it is not."""
    since = f"{item_record.tending.base}..{sprint.ref}" if item_record.tending.base else sprint.ref
    search = ("-n", "100", "--format=%H", "-F", f"--grep={trailers.ITEM_ID}: {item.key.id}")
    commits = sprint.git.run("log", *search, since, "--").text.split()
    item_record.merged_as = [*filter(None, (f"#{request.number}", request.merge_commit, *commits))]
    item_record.merged, item_record.is_unticked, item_record.note = True, False, ""
    item_record.answers = [text for text in item_record.answers if text == item_record.reopen]
    sprint.state.progress.extend_schedule(sprint.clock())


def _record_close(
    sprint: StoredSprint, item: Item, request: PullRequest, item_record: ItemRecord
) -> None:
    """Park the item. Its next agent is told what trusted people last said there."""
    item_record.note = f"{_CLOSED}: {request.url}"
    if request.is_merged:
        item_record.note = (
            f"Its pull request was merged into {request.base}, not here: {request.url}"
        )
    said = [x for x in (*request.reviews, *request.comments) if x.is_trusted and not x.mark]
    words = "".join(f"\n\n{x.author} wrote:\n{head(x.text, 2000)}" for x in said[-3:] if x.text)
    item_record.answers = [*item_record.answers, item_record.note + words]
    item_record.closed_request, item_record.reopen = request.url, ""
    tending = item_record.tending
    deliveries.forget_request(item_record)
    item_record.tending = tending  # if it is reopened, old feedback must not be told again
    sprint.announce(MessageKind.PARKED, f"{item.name} is parked: {item_record.note}")


def _take_up_again(sprint: StoredSprint, view: View, item: Item, request: PullRequest) -> View:
    with ignoring("it stays parked until the backlog can be edited", Held):
        view = backlog_commits.unpark(sprint, view, item, request.url)
        with sprint.state.changing_item(item.key.id) as item_record:
            item_record.request, item_record.closed_request, item_record.note = request.url, "", ""
            item_record.answers = [
                text for text in item_record.answers if not text.startswith(_CLOSED)
            ]
            item_record.requests -= 1
    return view


def _follow_without_item(sprint: StoredSprint, item_id: str, request: PullRequest | None) -> None:
    """Remember the request while it is open, so that an item that comes back gets no second."""
    with sprint.state.changing_item(item_id) as item_record:
        if request and request.is_open:
            trouble = "its item has left the backlog; close or merge it"
            feedback.note_trouble(sprint, request.url, item_record.tending, trouble)
        else:
            deliveries.forget_request(item_record)


def _write_ticks(sprint: StoredSprint, view: View) -> View:
    """Move the stored ticks into the file, where that can be edited."""
    merged = {} if sprint.state.progress.get().is_protected else sprint.state.items(having="merged")
    in_files = (item for item in view.backlog.items if not added_items.is_added(item))
    for item in [item for item in in_files if item.key.id in merged]:
        with ignoring("the item counts as done anyway", Held):
            url = merged[item.key.id].request
            message = backlog_commits.message_about(item, "tick", CommitOutcome.MERGED, url)
            view = view.at(item.file)
            view = backlog_commits.edit(sprint, view, BacklogEdit.of(view, item.key).apply, message)
            with sprint.state.changing_item(item.key.id) as item_record:
                deliveries.forget_request(item_record)
    return view
