"""Opening a sprint, and the guards that operations share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sprint.remote import sharing
from sprint.setup import projects
from sprint.store import known_projects
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.errors import NotARepository, SprintError, explain


class Handle:
    """Names a sprint to the operations. Only the modules of this package use `_sprint`."""

    def __init__(self, sprint: StoredSprint) -> None:
        self._sprint = sprint
        self.root = sprint.repo.root
        self.is_personal = sprint.repo.is_personal

    @property
    def is_scheduled(self) -> bool:
        return bool(self._sprint.state.progress.get().schedule)

    @property
    def is_all_clear(self) -> bool:
        return self._sprint.state.progress.get().all_clear

    @property
    def is_paused(self) -> bool:
        return self._sprint.state.progress.get().paused

    @property
    def remote_trouble(self) -> str:
        return self._sprint.repo.state.remote.get().unreachable

    def sync(self) -> None:
        """Fetch the state that clones share, and send what is left of ours."""
        sharing.sync_briefly(self._sprint)


def open_at(directory: Path, *, or_personal: bool = False) -> Handle:
    """Open the sprint that holds this folder. Jobs use the personal home outside a repository."""
    if or_personal:
        return Handle(projects.open_or_personal(directory))
    return Handle(StoredSprint.open(directory))


def open_here(*, or_personal: bool = False, sync: bool = True) -> Handle:
    """Open the sprint for a command, and add it to the user's known projects."""
    handle = open_at(Path.cwd(), or_personal=or_personal)
    known_projects.remember(handle._sprint.repo.home)
    if sync:
        handle.sync()
    return handle


def find_if_any(directory: Path) -> Handle | None:
    """Return the sprint that holds this folder, if it has any state yet."""
    with ignoring("a bare clone has no sprint", NotARepository):
        if (sprint := StoredSprint.find(directory)).repo.has_state:
            return Handle(sprint)
    return None


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Raise an `OSError` as a `SprintError`."""
    try:
        yield
    except OSError as error:
        raise explain(error) from error


def refuse_inside_firing() -> None:
    """Refuse if an agent is calling. Some clear the environment, so the folder counts too."""
    firing = os.environ.get("SPRINT_FIRING", "")
    if firing or any(map(Path.cwd().is_relative_to, files.workspace_roots())):
        raise SprintError(
            f"refused inside {f'firing {firing}' if firing else 'a firing'}: an agent may not "
            "fire or schedule; propose further work under `followups` in its outcome file"
        )
