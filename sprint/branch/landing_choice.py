"""Which `Landing` the settings ask for."""

from sprint.branch import deliveries
from sprint.branch.backlog_commits import direct_landing
from sprint.branch.landing import Landing
from sprint.branch.landing_pull_request import PullRequestLanding
from sprint.branch.view import View
from sprint.settings.schema import Settings
from sprint.store.project import Project


def landing_for(project: Project, settings: Settings) -> Landing:
    if settings.land == "pr":
        return PullRequestLanding(project)
    return direct_landing(project, settings)


def landing_to_reconcile(project: Project, view: View) -> Landing:
    """Return the landing whose deliveries are pending, even if `land` has changed since."""
    if view.branch.remote and deliveries.pending(project):
        return PullRequestLanding(project)
    return direct_landing(project, view.settings)
