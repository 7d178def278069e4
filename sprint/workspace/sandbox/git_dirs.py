"""Finding the git directories that belong to a checkout, without running git."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sprint.system.debug import ignoring
from sprint.workspace.sandbox import places
from sprint.workspace.sandbox.places import real

_SUBMODULE = re.compile(r'\s*path\s*=\s*"?(.*?)"?\s*', re.IGNORECASE)


def with_submodules(tree: Path) -> Iterator[Path]:
    """A work tree, and each submodule that is checked out in it, at any depth."""
    yield tree
    for found in filter(None, map(_SUBMODULE.fullmatch, _lines(tree / ".gitmodules"))):
        inner = real(tree / found[1])
        if tree in inner.parents and places.exists(inner / ".git"):
            yield from with_submodules(inner)


def of_trees(top: Path) -> list[Path]:
    """The git directories of a work tree and of its submodules."""
    found = []
    for tree in with_submodules(top):
        pointer = next(iter(_lines(tree / ".git")), ".git")
        folder = real(tree / pointer.removeprefix("gitdir: "))
        if places.exists(folder / "HEAD") and not places.exists(folder.parent / "HEAD"):
            found.append(folder)
    return found


def linked_worktrees(git_dir: Path) -> list[Path]:
    folders = places.entries(git_dir / "worktrees")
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
