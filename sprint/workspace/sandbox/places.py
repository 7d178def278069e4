"""Paths as the sandbox's rules name them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from sprint.system import files
from sprint.system.debug import ignoring
from sprint.workspace.sandbox.executor import Scope

_MAX_LINKS = 40  # as in the kernel


def real(place: Path) -> Path:
    return Path(os.path.realpath(place))


def exists(place: Path) -> bool:
    """Unlike `Path.exists`, this does not fail in a folder that may not be entered."""
    return os.access(place, os.F_OK)


def is_folder(place: Path) -> bool:
    return os.path.isdir(place)  # noqa: PTH112


def is_link(place: Path) -> bool:
    return os.path.islink(place)  # noqa: PTH114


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
