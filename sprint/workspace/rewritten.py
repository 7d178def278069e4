"""The tracked files that `setup` changes, such as generated code.

Those changes are no part of the work, but `verify` sees them, as it would in a fresh clone.
"""

import shutil
from pathlib import Path

from sprint.workspace import paths
from sprint.workspace.workspace import Workspace

_FOLDER = "rewritten"


def put_aside(workspace: Workspace) -> None:
    """Save what `setup` has just changed, and restore the files."""
    folder = paths.make_room(workspace.private, _FOLDER)
    folder.mkdir()
    modified = workspace.git.fields("ls-files", "-z", "--modified")
    workspace.memo.rewritten = [p for p in modified if paths.is_plain_file(workspace.path, p)]
    _copy(workspace.memo.rewritten, workspace.path, folder)
    workspace.restore_tracked_files()


def put_back(workspace: Workspace) -> None:
    _copy(workspace.memo.rewritten, workspace.private / _FOLDER, workspace.path)


def _copy(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        shutil.copy(source / name, paths.make_room(target, name))
