"""Which `Landing` the settings ask for."""

from sprint.branch import deliveries
from sprint.branch.backlog_commits import direct_landing
from sprint.branch.landing import Landing
from sprint.branch.landing_pull_request import PullRequestLanding
from sprint.branch.view import View
from sprint.settings.schema import Settings
from sprint.store.stored_sprint import StoredSprint


def landing_for(sprint: StoredSprint, settings: Settings) -> Landing:
    if settings.land == "pr":
        return PullRequestLanding(sprint)
    return direct_landing(sprint, settings)


def landing_to_reconcile(sprint: StoredSprint, view: View) -> Landing:
    """Return the landing whose deliveries are pending, even if `land` has changed since."""
    if view.branch.remote and deliveries.pending(sprint):
        return PullRequestLanding(sprint)
    return direct_landing(sprint, view.settings)
