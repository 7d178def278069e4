"""Which `Landing` the settings ask for."""

from sprint.branch.landing import Landing
from sprint.branch.landing_local import LocalLanding
from sprint.branch.landing_pull_request import PullRequestLanding
from sprint.branch.landing_push import PushLanding
from sprint.settings.schema import Settings
from sprint.store.project import Project


def landing_for(project: Project, settings: Settings) -> Landing:
    if settings.land == "pr":
        return PullRequestLanding(project)
    return PushLanding(project) if settings.remote else LocalLanding(project)
