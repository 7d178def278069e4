"""The personal home, for the jobs that belong to no project.

It is a repository of sprint's own with one empty commit. So its jobs have the same
state, locks, logs and schedule entries as any project's.
"""

import tempfile
from pathlib import Path

from sprint import agents
from sprint.settings import config
from sprint.settings.schema import Settings
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.errors import OutsideRepository
from sprint.system.git import Git

_SETTINGS = """\
# Settings for the jobs that belong to no repository. The manual has them all, in docs/settings.md.
agent = "{agent}"
"""
_GIT_SETTINGS = {"user.name": "sprint", "user.email": "sprint@localhost", "commit.gpgSign": "false"}


def open_or_personal(directory: Path) -> StoredSprint:
    """The sprint of the repository that holds this folder, or the personal home outside any."""
    try:
        return StoredSprint.open(directory)
    except OutsideRepository:
        if not Repository.personal_root().exists():
            _create_personal(Repository.personal_root())
        return StoredSprint.open(Repository.personal_root())


def _create_personal(root: Path) -> None:
    """It is built under another name, so that no command sees half of it."""
    root.parent.mkdir(parents=True, exist_ok=True)
    git = Git(draft := Path(tempfile.mkdtemp(dir=root.parent)))
    try:
        git("init", "--quiet", "--template=", "--initial-branch=personal")
        for name, value in _GIT_SETTINGS.items():
            git("config", name, value)
        git("commit", "--quiet", "--allow-empty", "--message=Start")
        agent = agents.first_installed() or Settings().default_agent
        (draft / config.FILE_NAME).write_text(_SETTINGS.format(agent=agent))
        with ignoring("another command has made it meanwhile", OSError):
            draft.rename(root)
    finally:
        files.remove(draft)
