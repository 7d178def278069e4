"""The registry of the user's projects: a note for each, in the user's state directory."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.git import git_dir_of
from sprint.system.text import digest


class Known(NamedTuple):
    root: Path
    is_scheduled: bool

    @property
    def is_gone(self) -> bool:
        return not os.path.lexists(self.root / ".git")

    def common_git_dir(self) -> Path:
        """Return the git directory that its worktrees share, without starting git."""
        git_dir = git_dir_of(self.root)
        if (pointer := git_dir / "commondir").is_file():
            git_dir /= os.fsdecode(pointer.read_bytes()).rstrip("\n")
        return git_dir.resolve()


def remember(root: Path) -> None:
    """Add a project, unless it is known already."""
    with ignoring("it is known, or a later command adds it", OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        with (_folder() / digest(root)).open("xb") as note:
            note.write(_encode(Known(root, is_scheduled=False)))


def mark(root: Path, *, is_scheduled: bool) -> None:
    """Record whether the project has entries in a scheduler."""
    _adopt_old_notes()
    if is_scheduled or (_folder() / digest(root)).exists():
        _save(Known(root, is_scheduled))


def everything() -> list[Known]:
    _adopt_old_notes()
    return sorted(filter(None, map(_read, _folder().glob("[0-9a-f]*"))))


def _adopt_old_notes() -> None:
    """Move in the scheduled projects, which earlier releases listed in a folder of their own."""
    for note in (files.user_state() / "scheduled").glob("[0-9a-f]*"):
        with ignoring("another command is moving it", OSError):
            if known := _read(note):
                _save(Known(known.root, is_scheduled=True))
            note.unlink()


def _save(known: Known) -> None:
    if _read(note := _folder() / digest(known.root)) != known:
        note.parent.mkdir(parents=True, exist_ok=True)
        files.write_atomically(note, _encode(known))


def _read(note: Path) -> Known | None:
    with ignoring("the note is missing or damaged", OSError, ValueError, TypeError):
        data = note.read_bytes()
        if data.startswith(b"/"):  # an earlier release wrote only the path
            return Known(Path(os.fsdecode(data)), is_scheduled=False)
        root, is_scheduled = json.loads(data)
        return Known(Path(root), is_scheduled)
    return None


def _encode(known: Known) -> bytes:
    return json.dumps([str(known.root), known.is_scheduled]).encode()


def _folder() -> Path:
    return files.user_state() / "projects"
