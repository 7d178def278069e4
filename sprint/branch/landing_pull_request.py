"""Landing by pull request, and finding out later whether that was merged or closed."""

from sprint.backlog.model import Item
from sprint.branch import backlog_commits, deliveries
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.landing import Candidate
from sprint.branch.landing_push import PushLanding
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_view
from sprint.remote import transport
from sprint.remote.forge import forge_for
from sprint.remote.forge.protocol import ForgeError, LoggedOut
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Done, Ending, Held, RefusedPush
from sprint.store.records import FiringRecord, HoldKind, TaskKind
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring

_HEAD_PREFIXES = ("sprint/", "sprint-work/")


class PullRequestLanding(PushLanding):
    """Commits that only edit the backlog are still pushed straight to the branch."""

    uses_merge_queue = False
    commits_backlog_edit = False  # ticks on neighbouring lines would conflict on the forge

    def deliver(self, view: View, candidate: Candidate, record: FiringRecord) -> Ending:
        try:
            return Done(self._open_request(candidate.commit, self._head_name(record)))
        except LoggedOut as error:
            raise Held(HoldKind.LOGIN, str(error)) from None
        except ForgeError as error:
            raise Held(HoldKind.OUTAGE, str(error)) from None

    def reconcile(self, view: View) -> View:
        """Tick the items whose request was merged, and park those whose request was closed."""
        sprint, delivered = self.sprint, deliveries.pending(self.sprint)
        urls = {record.request for record in delivered.values() if not record.merged}
        try:
            ended = forge_for(sprint).ended_requests(urls)
        except ForgeError as error:
            sprint.repo.announce_change(MessageKind.ERROR, str(error))
            return view
        for item_id, item_record in delivered.items():
            item, request = view.backlog.with_id(item_id), ended.get(item_record.request)
            if not item:
                _forget_request(sprint, item_id)
            elif request and request.is_merged:
                _record_merge(sprint, item)
            elif request:
                _record_close(sprint, item)
        for request in ended.values():
            if request.head.startswith(_HEAD_PREFIXES):  # the forge may have deleted it already
                transport.push(sprint, f":refs/heads/{request.head}")
        return _write_ticks(sprint, read_view(sprint, view.settings))

    def why_no_revert(self) -> str:
        return 'with land = "pr", close the pull request, or revert it on the forge'

    def _head_name(self, record: FiringRecord) -> str:
        """Name the request's branch, alike in every clone and on every retry."""
        # Git cannot have both a branch `sprint` and branches under `sprint/`.
        prefix = _HEAD_PREFIXES[bool(transport.has_branch(self.sprint, "sprint"))]
        if record.kind != TaskKind.ITEM:
            return f"{prefix}firing-{record.id}"
        return f"{prefix}{record.item_id}-{self.sprint.state.item(record.item_id).requests + 1}"

    def _open_request(self, commit: str, name: str) -> str:
        """Open the request, unless a crashed firing or another clone has. Returns its URL."""
        sprint, forge = self.sprint, forge_for(self.sprint)
        if url := forge.request_for(name):
            return url
        title, _, message = sprint.git("log", "-1", "--format=%B", commit).partition("\n")
        as_code = "\n".join(f"    {line}" for line in message.strip("\n").splitlines())
        body = f"This passed the gate.\n\n{as_code}\n"
        for head in (name, f"{name}-{commit[:8]}"):  # an old branch may have the first name
            if not (error := transport.push_commit(sprint, commit, f"refs/heads/{head}")):
                return forge.open_request(head, sprint.branch_name, title, body)
        self.refresh()  # an outage ends here
        raise RefusedPush(HoldKind.LANDING, f"cannot push {head}: {error}", error)


def _forget_request(sprint: StoredSprint, item_id: str) -> None:
    with sprint.state.changing_item(item_id) as item_record:
        if not item_record.merged:
            text = "is for an item that was reworded or removed; close or merge it"
            sprint.repo.announce(MessageKind.PULL_REQUEST, f"{item_record.request} {text}")
        item_record.request, item_record.merged = "", False


def _record_merge(sprint: StoredSprint, item: Item) -> None:
    with ignoring("the next firing fetches again", transport.Unreachable):
        transport.fetch(sprint)  # items that need this one must start from the merge
    with sprint.state.changing_item(item.key.id) as item_record:
        item_record.merged = True
        sprint.state.progress.extend_schedule(sprint.clock())


def _record_close(sprint: StoredSprint, item: Item) -> None:
    with sprint.state.changing_item(item.key.id) as item_record:
        item_record.note = f"Its pull request was closed: {item_record.request}"
        item_record.request, item_record.requests = "", item_record.requests + 1
        sprint.repo.announce(MessageKind.PARKED, f"{item.name} is parked: {item_record.note}")


def _write_ticks(sprint: StoredSprint, view: View) -> View:
    merged = deliveries.accepted(deliveries.pending(sprint))
    with ignoring("a protected branch refuses ticks, and the item counts as done anyway", Held):
        for item in [item for item in view.backlog.items if item.key.id in merged]:
            url = sprint.state.item(item.key.id).request
            message = backlog_commits.message_about(item, "tick", CommitOutcome.MERGED, url)
            view = view.at(item.file)
            tick = BacklogEdit.of(view, item.key).apply
            view = backlog_commits.edit(sprint, view, tick, message)
            with sprint.state.changing_item(item.key.id) as item_record:
                item_record.request, item_record.merged = "", False
                item_record.requests += 1
    return view
