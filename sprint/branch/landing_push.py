"""Landing by a fast-forward push to the remote's branch. No checkout is touched."""

import time

from sprint.branch.landing import Candidate, Landing, refusal
from sprint.remote import transport
from sprint.store.endings import Held, RefusedPush
from sprint.store.records import HoldKind
from sprint.store.stored_sprint import Branch


class PushLanding(Landing):
    def refresh(self) -> None:
        try:
            transport.fetch(self.sprint)
        except transport.Unreachable as error:
            raise Held(HoldKind.OUTAGE, str(error)) from None

    def move_branch(self, branch: Branch, candidate: Candidate) -> bool:
        sprint, commit, ref = self.sprint, candidate.commit, f"refs/heads/{branch.name}"
        for _ in range(2):  # one refusal may be a passing fault of the remote
            if not (error := transport.push_commit(sprint, commit, ref, expected=branch.tip)):
                sprint.git.run("update-ref", branch.ref, commit, branch.tip)
                return True
            time.sleep(0.1)  # another clone's push may have locked the ref and not moved it yet
            self.refresh()
            if (tip := sprint.git.resolve(branch.ref) or branch.tip) != branch.tip:
                return sprint.git.contains(tip, commit)  # it may have arrived despite the error
        raise RefusedPush(HoldKind.LANDING, refusal(branch, error), error)
