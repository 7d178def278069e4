"""Land: deliver the verified commit, if its task is still wanted."""

from sprint.branch.landing import Candidate, UserAtWork, require_idle
from sprint.branch.view import View
from sprint.firing.context import Firing
from sprint.store.endings import Ending, RefusedPush, Told
from sprint.store.stored_sprint import Branch
from sprint.system import user_git
from sprint.system.debug import log

_PATIENCE = 300.0  # seconds to wait for the user's command


def land(firing: Firing) -> Ending | None:
    """None if the branch has moved, so that the commit must be made and verified again."""
    claim = firing.worker.claim
    log("firing %d: landing %s", firing.record.id, claim.candidate)
    with firing.repo.lock():
        view = current_view(firing)
        if firing.task.unheard(firing.record):
            raise Told
        edit = firing.task.backlog_edit(view)
        plans = [view.document.path] if edit and view.document.path else []
        candidate = Candidate(claim.candidate, claim.parent, plans, edit)
        firing.task.before_landing(view)
        try:
            return firing.landing.deliver(view, candidate, firing.record)
        except RefusedPush as refusal:
            raise firing.task.blame_refused_push(firing, view, refusal) from None


def current_view(firing: Firing) -> View:
    """The sprint as it is now. Ends the firing if its work cannot land."""
    firing.repo.assert_locked()
    firing.landing.refresh()
    return firing.task.view_if_wanted(_idle_branch(firing))


def _idle_branch(firing: Firing) -> Branch:
    """The branch, read once the user's git is idle, since a hook may have put the item aside."""
    sprint, checkout = firing.sprint, firing.assignment.view.branch.checkout
    was_idle = not (checkout and user_git.running_in(checkout))
    branch = sprint.branch()
    if was_idle and branch.checkout == checkout:
        return branch
    require_idle(branch.checkout)
    return sprint.branch()


def wait_for_user(firing: Firing, at_work: UserAtWork) -> None:
    """Wait for the user's command to end. One that goes on for long holds the sprint."""
    firing.doing(f"waiting for your {at_work.command}")
    if user_git.wait(at_work.checkout, _PATIENCE, firing.check_stop):
        raise at_work
