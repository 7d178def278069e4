"""The places that the sandbox's rules name, found without running git."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.patterns import regex
from sprint.workspace.sandbox.executor import Scope

# Unlike the methods of `Path`, these do not fail in a folder that may not be entered.
exists = os.path.exists
is_folder = os.path.isdir
is_link = os.path.islink
# Unlike `Path.expanduser`, this does not fail on a user that does not exist.
expanded = os.path.expanduser

_MAX_LINKS = 40  # as in the kernel
_SUBMODULE = regex(r'\s*path\s*=\s*"?(.*?)"?\s*', re.IGNORECASE)


def real(place: Path) -> Path:
    return Path(os.path.realpath(place))


def is_within(place: Path, folders: Iterable[Path]) -> bool:
    return any(place.parts[: len(folder.parts)] == folder.parts for folder in folders)


def entries(folder: Path) -> list[Path]:
    """What is in the folder, or nothing if it cannot be listed."""
    with ignoring("it is gone, or is not ours", OSError):
        if is_folder(folder):
            return sorted(folder.iterdir())
    return []


def links_to(place: Path, depth: int = 0) -> Iterator[Path]:
    """Each link that is followed on the way to a place. Replacing one leads somewhere else."""
    for step in (place, *place.parents):
        if is_link(step) and depth < _MAX_LINKS:
            link = real(step.parent) / step.name
            yield link
            yield from links_to(link.parent / link.readlink(), depth + 1)
            yield from links_to(step.parent, depth + 1)
            return


def named(scope: Scope, names: Iterable[str]) -> list[Path]:
    """The places that a setting names."""
    return [scope.checkout / files.expand_home(name) for name in names]


def opened(scope: Scope) -> list[Path]:
    """The places that the settings show as they are, sockets included."""
    return [real(place) for place in named(scope, (*scope.settings.read, *scope.settings.write))]


def writable(scope: Scope) -> list[Path]:
    """The user's own places that may be written. Those that the settings name are made."""
    found = [real(place) for place in named(scope, scope.settings.write)]
    for place in found:
        if not place.exists():
            place.mkdir(parents=True, exist_ok=True)
    if scope.is_in_place:
        found.append(scope.workspace)
    return found


def with_submodules(tree: Path) -> Iterator[Path]:
    """A work tree, and each submodule that is checked out in it, at any depth."""
    yield tree
    for found in filter(None, map(_SUBMODULE.fullmatch, _lines(tree / ".gitmodules"))):
        inner = real(tree / found[1])
        if tree in inner.parents and exists(inner / ".git"):
            yield from with_submodules(inner)


def git_dirs(top: Path) -> list[Path]:
    """The git directories of a work tree and of its submodules."""
    found = []
    for tree in with_submodules(top):
        pointer = next(iter(_lines(tree / ".git")), ".git")
        folder = real(tree / pointer.removeprefix("gitdir: "))
        if exists(folder / "HEAD") and not exists(folder.parent / "HEAD"):
            found.append(folder)
    return found


def linked_worktrees(git_dir: Path) -> list[Path]:
    folders = entries(git_dir / "worktrees")
    return [real(each / line).parent for each in folders for line in _lines(each / "gitdir")]


def alternates(git_dir: Path) -> list[Path]:
    """The folders of objects that a repository borrows."""
    lines = _lines(git_dir / "objects/info/alternates")
    return [real(git_dir / "objects" / line) for line in lines if not line.startswith("#")]


def _lines(file: Path) -> list[str]:
    with ignoring("it is not ours", OSError):
        if file.is_file():
            return [line for line in os.fsdecode(file.read_bytes()).splitlines() if line]
    return []
