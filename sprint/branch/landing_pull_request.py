"""Landing by pull request, and reading the forge for what became of the requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sprint.branch import trailers
from sprint.branch.backlog_commits import commit_tree
from sprint.branch.forge import description, issues, requests
from sprint.branch.landing import Candidate
from sprint.branch.landing_push import PushLanding
from sprint.branch.view import View
from sprint.remote import transport
from sprint.remote.forge import forge_for
from sprint.remote.forge.protocol import ForgeError, LoggedOut, NewRequest
from sprint.store.endings import Done, Ending, Held, Parked, RefusedPush
from sprint.store.forge_records import Tending
from sprint.store.records import FiringRecord, HoldKind, TaskKind
from sprint.store.stored_sprint import Branch

_READ_EVERY = timedelta(seconds=20)  # at most, while one process waits for work


class PullRequestLanding(PushLanding):
    """Commits that only edit the backlog still go straight to the branch, if it takes them."""

    uses_merge_queue = False
    commits_backlog_edit = False  # ticks on neighbouring lines would conflict on the forge

    def problem(self) -> str:
        reason = forge_for(self.sprint).why_not_its_remote()
        return reason and f'{reason}; pull requests need that, so set land = "branch"'

    def deliver(self, view: View, candidate: Candidate, record: FiringRecord) -> Ending | None:
        if view.branch.name != self.sprint.branch_name:
            return self._revise(view.branch, candidate, record)
        if record.kind == TaskKind.ITEM and self._changes_nothing(candidate):
            return Done()
        with holding_for_forge():
            return Done(self._open_request(view, candidate, record))

    def reconcile(self, view: View) -> View:
        sprint, forge, label = self.sprint, forge_for(self.sprint), view.settings.issues.label
        if sprint.forge_read and abs(sprint.clock() - sprint.forge_read) < _READ_EVERY:
            return view
        urls = requests.urls(sprint, view)
        with holding_for_forge():
            read, listed = forge.read(urls, label) if urls or label else ({}, [])
            view = requests.follow(sprint, view, read)
            view = issues.follow(sprint, view, forge, listed) if label else view
            view = requests.tend(sprint, view, forge, read)  # last, to see an issue's edit
        sprint.forge_read = sprint.clock()
        return view

    def _revise(self, head: Branch, candidate: Candidate, record: FiringRecord) -> Ending | None:
        """Push on top of the request's branch. After a crash, the work may be there already."""
        with self.sprint.state.changing_item(record.item_id) as item_record:
            item_record.tending.reply_for = record.id
        is_needed = not self._changes_nothing(candidate)
        if head.tip != candidate.parent or (is_needed and not self.move_branch(head, candidate)):
            return None
        return Done(item_record.request)

    def _changes_nothing(self, candidate: Candidate) -> bool:
        git, commits = self.sprint.git, f"{candidate.parent}..{candidate.commit}"
        differs = git.run("diff-tree", "--quiet", candidate.parent, candidate.commit).status
        return not differs and git("rev-list", "--count", commits) == "1"

    def _open_request(self, view: View, candidate: Candidate, record: FiringRecord) -> str:
        """Open the request, unless a crashed firing or another clone has. Returns its URL."""
        sprint, forge, settings = self.sprint, forge_for(self.sprint), view.settings.pr
        head = self._head_name(record)
        if url := forge.request_for(head):
            if record.kind == TaskKind.LOOP:
                self._add_to_request(head, url, candidate)
        else:
            self._push_head(head, candidate.commit)
            message = sprint.git("log", "-1", "--format=%B", candidate.commit)
            title, _, rest = trailers.split(message)[0].partition("\n")
            body = description.of_firing(record, view.backlog.with_id(record.item_id), rest)
            body = description.in_template(sprint, candidate.parent, body)
            options = (settings.draft, settings.reviewers, settings.labels)
            url = forge.open_request(NewRequest(head, sprint.branch_name, title, body, *options))
        with sprint.state.changing_item(record.item_id) as item_record:
            item_record.tending = Tending(head, candidate.parent, record.wording)
            item_record.closed_request = ""
        return url

    def _head_name(self, record: FiringRecord) -> str:
        """Name the request's branch, alike in every clone and on every retry."""
        # Git cannot have both a branch `sprint` and branches under `sprint/`.
        prefix = transport.HEAD_PREFIXES[bool(transport.has_branch(self.sprint, "sprint"))]
        if record.kind != TaskKind.ITEM:
            return f"{prefix}{record.item_id}"
        return f"{prefix}{record.item_id}-{self.sprint.state.item(record.item_id).requests + 1}"

    def _push_head(self, head: str, commit: str) -> None:
        """A branch of that name has no open request, and is left from an earlier try."""
        sprint, ref = self.sprint, f"refs/heads/{head}"
        if transport.push_commit(sprint, commit, ref):
            transport.push(sprint, f":{ref}")
            if error := transport.push_commit(sprint, commit, ref):
                self.refresh()  # an outage ends here
                raise RefusedPush(HoldKind.LANDING, f"cannot push {head}: {error}", error)

    def _add_to_request(self, head: str, url: str, candidate: Candidate) -> None:
        """A loop keeps one request, which gets the files of its latest run."""
        sprint, git, commit = self.sprint, self.sprint.git, candidate.commit
        tip = transport.fetch_branch(sprint, head)
        if not git.run("diff-tree", "--quiet", tip, commit).status:
            return
        if not trailers.parse(git("log", "-1", f"--format={trailers.FORMAT}", tip)):
            raise Parked(f"Someone has pushed to {url}; merge or close that")
        message = git("log", "-1", "--format=%B", commit)
        on_top = commit_tree(sprint.repo, f"{commit}^{{tree}}", [tip, candidate.parent], message)
        if error := transport.push_commit(sprint, on_top, f"refs/heads/{head}", expected=tip):
            raise RefusedPush(HoldKind.LANDING, f"cannot push {head}: {error}", error)


@contextmanager
def holding_for_forge() -> Iterator[None]:
    """A failed login, a rate limit and an outage hold the sprint."""
    try:
        yield
    except LoggedOut as error:
        raise Held(HoldKind.LOGIN, str(error)) from None
    except ForgeError as error:
        raise Held(HoldKind.OUTAGE, str(error)) from None
