"""Land: deliver the verified commit, if its task is still wanted."""

from sprint.branch.landing import Candidate
from sprint.branch.view import View
from sprint.firing.context import Firing
from sprint.store.endings import Ending, RefusedPush
from sprint.system.debug import log


def land(firing: Firing) -> Ending | None:
    """None if the branch has moved, so that the commit must be made and verified again."""
    claim = firing.worker.claim
    log("firing %d: landing %s", firing.record.id, claim.candidate)
    with firing.project.lock():
        view = current_view(firing)
        candidate = Candidate(claim.candidate, claim.parent, firing.task.backlog_edit(view))
        try:
            return firing.landing.deliver(view, candidate, firing.record)
        except RefusedPush as refusal:
            raise firing.task.blame_refused_push(firing, view, refusal) from None


def current_view(firing: Firing) -> View:
    """The sprint as it is now. Ends the firing if its work cannot land. Needs the lock."""
    firing.landing.refresh()
    return firing.task.view_if_wanted()
