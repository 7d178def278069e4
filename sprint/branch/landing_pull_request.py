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
from sprint.store.project import Project
from sprint.store.records import FiringRecord, HoldKind, TaskKind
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
        project, delivered = self.project, deliveries.pending(self.project)
        urls = {record.request for record in delivered.values() if not record.merged}
        try:
            ended = forge_for(project).ended_requests(urls)
        except ForgeError as error:
            project.announce_change(MessageKind.ERROR, str(error))
            return view
        for item_id, item_record in delivered.items():
            item, request = view.backlog.with_id(item_id), ended.get(item_record.request)
            if not item:
                _forget_request(project, item_id)
            elif request and request.is_merged:
                _record_merge(project, item)
            elif request:
                _record_close(project, item)
        for request in ended.values():
            if request.head.startswith(_HEAD_PREFIXES):  # the forge may have deleted it already
                transport.push(project, f":refs/heads/{request.head}")
        return _write_ticks(project, read_view(project, view.settings))

    def why_no_revert(self) -> str:
        return 'with land = "pr", close the pull request, or revert it on the forge'

    def _head_name(self, record: FiringRecord) -> str:
        """Name the request's branch, alike in every clone and on every retry."""
        # Git cannot have both a branch `sprint` and branches under `sprint/`.
        prefix = _HEAD_PREFIXES[bool(transport.has_branch(self.project, "sprint"))]
        if record.kind != TaskKind.ITEM:
            return f"{prefix}firing-{record.id}"
        return f"{prefix}{record.item_id}-{self.project.state.item(record.item_id).requests + 1}"

    def _open_request(self, commit: str, name: str) -> str:
        """Open the request, unless a crashed firing or another clone has. Returns its URL."""
        project, forge = self.project, forge_for(self.project)
        if url := forge.request_for(name):
            return url
        title, _, message = project.git("log", "-1", "--format=%B", commit).partition("\n")
        as_code = "\n".join(f"    {line}" for line in message.strip("\n").splitlines())
        body = f"This passed the gate.\n\n{as_code}\n"
        for head in (name, f"{name}-{commit[:8]}"):  # an old branch may have the first name
            if not (error := transport.push_commit(project, commit, f"refs/heads/{head}")):
                return forge.open_request(head, project.state.setup.get().branch, title, body)
        self.refresh()  # an outage ends here
        raise RefusedPush(HoldKind.LANDING, f"cannot push {head}: {error}", error)


def _forget_request(project: Project, item_id: str) -> None:
    with project.state.changing_item(item_id) as item_record:
        if not item_record.merged:
            text = "is for an item that was reworded or removed; close or merge it"
            project.announce(MessageKind.PULL_REQUEST, f"{item_record.request} {text}")
        item_record.request, item_record.merged = "", False


def _record_merge(project: Project, item: Item) -> None:
    with ignoring("the next firing fetches again", transport.Unreachable):
        transport.fetch(project)  # items that need this one must start from the merge
    with project.state.changing_item(item.key.id) as item_record:
        item_record.merged = True
        project.state.scheduling.extend(project.clock())


def _record_close(project: Project, item: Item) -> None:
    with project.state.changing_item(item.key.id) as item_record:
        item_record.note = f"Its pull request was closed: {item_record.request}"
        item_record.request, item_record.requests = "", item_record.requests + 1
        project.announce(MessageKind.PARKED, f"{item.name} is parked: {item_record.note}")


def _write_ticks(project: Project, view: View) -> View:
    merged = deliveries.accepted(deliveries.pending(project))
    with ignoring("a protected branch refuses ticks, and the item counts as done anyway", Held):
        for item in [item for item in view.backlog.items if item.key.id in merged]:
            url = project.state.item(item.key.id).request
            message = backlog_commits.message_about(item, "tick", CommitOutcome.MERGED, url)
            view = view.at(item.file)
            tick = BacklogEdit.of(view, item.key).apply
            view = backlog_commits.edit(project, view, tick, message)
            with project.state.changing_item(item.key.id) as item_record:
                item_record.request, item_record.merged = "", False
                item_record.requests += 1
    return view
