"""Landing by pull request. `pull_requests.py` finds out later whether it was merged."""

from sprint.branch.landing import Candidate
from sprint.branch.landing_push import PushLanding
from sprint.branch.view import View
from sprint.remote import forge, transport
from sprint.store.endings import Done, Ending, Held, RefusedPush
from sprint.store.records import FiringRecord, HoldKind


class PullRequestLanding(PushLanding):
    """Commits that only edit the backlog are still pushed straight to the branch."""

    uses_merge_queue = False
    commits_backlog_edit = False  # ticks on neighbouring lines would conflict on the forge

    def deliver(self, view: View, candidate: Candidate, record: FiringRecord) -> Ending:
        try:
            record.pull_request = self._open_request(candidate.commit, self._head_name(record))
        except forge.ForgeError as error:
            kind = HoldKind.LOGIN if isinstance(error, forge.LoggedOut) else HoldKind.OUTAGE
            raise Held(kind, str(error)) from None
        return Done()

    def why_no_revert(self) -> str:
        return 'with land = "pr", close the pull request, or revert it on the forge'

    def _head_name(self, record: FiringRecord) -> str:
        """Every clone and every retry gives an item's request the same name."""
        # Git cannot have both a branch `sprint` and branches under `sprint/`.
        prefix = forge.HEAD_PREFIXES[bool(transport.has_branch(self.project, "sprint"))]
        if record.loop:
            return f"{prefix}firing-{record.id}"
        return f"{prefix}{record.item_id}-{self.project.state.item(record.item_id).requests + 1}"

    def _open_request(self, commit: str, name: str) -> str:
        """Safe to repeat: a crashed firing or another clone may have opened it already."""
        project = self.project
        if url := forge.request_for(project, name):
            return url
        title, _, message = project.git("log", "-1", "--format=%B", commit).partition("\n")
        as_code = "\n".join(f"    {line}" for line in message.strip("\n").splitlines())
        body = f"This passed the gate.\n\n{as_code}\n"
        for head in (name, f"{name}-{commit[:8]}"):  # an old branch may have the first name
            if not (error := transport.push_commit(project, commit, f"refs/heads/{head}")):
                return forge.open_request(project, head, title, body)
        self.refresh()  # an outage ends here
        raise RefusedPush(HoldKind.LANDING, f"cannot push {head}: {error}", error)
