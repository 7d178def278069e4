"""Which tracked files `setup` depends on, so that it runs again when one of them changes.

The file system tells: every access time is set to zero before `setup`, and those that have moved
afterwards were read. Where access times are off, every file counts.
"""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sprint.system.text import digest
from sprint.workspace import paths
from sprint.workspace.memo import Reads
from sprint.workspace.workspace import Workspace

_SUBMODULE = "160000"  # as a mode in the index
_DEPENDENCY_FILES = (
    *("*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "*.lockfile", "pylock*.toml"),
    *("go.sum", "go.mod", "package.json", "pyproject.toml", "setup.cfg", "setup.py"),
    *("requirements*.txt", "requirements/*.txt", ".gitmodules"),
)


def dependency_stamp(workspace: Workspace) -> str:
    """A digest of the manifests and lock files in the index."""
    patterns = (f":(glob)**/{name}" for name in _DEPENDENCY_FILES)
    return digest(workspace.git("ls-files", "--stage", "--", *patterns))


def stamp(workspace: Workspace) -> str:
    """A digest of the files that `setup` read, and of the names in the folders that it listed."""
    reads, entries = workspace.memo.reads, _index(workspace)
    contents = [e for e in entries.items() if e[0] in reads.files or e[1].startswith(_SUBMODULE)]
    names = (n for n in (*entries, *_folders(entries)) if posixpath.dirname(n) in reads.folders)
    return digest(*contents, *sorted(names))


def lost_one(workspace: Workspace) -> bool:
    """Whether a file that `setup` read is gone. Few tools delete what they built from it."""
    return not workspace.memo.reads.files <= _index(workspace).keys()


@contextmanager
def noting_reads(workspace: Workspace) -> Iterator[None]:
    """Add what the block reads to the memo. Earlier reads stay, as a build tool may skip them."""
    top, earlier = workspace.path, workspace.memo.reads
    names = _index(workspace)
    folders = _folders(names)
    if not (workspace.executor.shows_reads and _has_access_times(workspace)):
        workspace.memo.reads = Reads(set(names), folders)
        yield
        return
    for name in (*names, *folders):
        if paths.is_inside(top, name):
            _mark_unread(top / name)
    yield
    workspace.memo.reads = Reads(
        earlier.files | {name for name in names if _was_read(top / name)},
        earlier.folders | {name for name in folders if _was_read(top / name)},
    )


def _index(workspace: Workspace) -> dict[str, str]:
    entries = (each.partition("\t") for each in workspace.git.fields("ls-files", "--stage", "-z"))
    return {name: content for content, _, name in entries}


def _folders(names: Iterable[str]) -> set[str]:
    found = {""}
    for name in names:
        while (name := posixpath.dirname(name)) not in found:
            found.add(name)
    return found


def _has_access_times(workspace: Workspace) -> bool:
    for sample in (workspace.index, workspace.private):
        _mark_unread(sample)
    with workspace.index.open("rb") as file:
        file.read(1)
    list(workspace.private.iterdir())
    return _was_read(workspace.index) and _was_read(workspace.private)


def _mark_unread(path: Path) -> None:
    os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def _was_read(path: Path) -> bool:
    return not os.path.lexists(path) or path.lstat().st_atime_ns != 0
