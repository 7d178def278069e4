"""The service that hosts the remote, with its pull requests and issues."""

from sprint.remote.forge.github import GitHub
from sprint.remote.forge.protocol import Forge
from sprint.store.project import Project


def forge_for(project: Project) -> Forge:
    return GitHub(project)
