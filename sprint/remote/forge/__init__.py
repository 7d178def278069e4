"""The service that hosts the remote, with its pull requests and issues."""

from sprint.remote.forge.github import GitHub
from sprint.remote.forge.protocol import Forge
from sprint.store.stored_sprint import StoredSprint


def forge_for(sprint: StoredSprint) -> Forge:
    return GitHub(sprint.repo)
