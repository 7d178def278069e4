"""Finding a project's test command, linters and set-up, by parsing its manifests."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sprint.backlog.model import Backlog
from sprint.setup.detect import linters, others, python
from sprint.setup.detect.manifests import Commands, subfolders

Detector = Callable[[Path, Path], Commands | None]  # takes a folder and the top of the repository
Step = tuple[Path, str]  # a command, after the folder that it runs in

_DETECTORS: tuple[Detector, ...] = (python.detect, *others.DETECTORS)
_GROUPING_FOLDERS = ("packages", "apps", "services")
_MAX_PACKAGES = 8  # of one language
_PHASE = re.compile(r"\W*(?:(?:phase|stage|milestone|step|part|week)\s+\w{1,3}\b|\d+\.\s)", re.I)


def commands(root: Path, here: Path, after_tests: Sequence[Step] = ()) -> Commands:
    """Those of the package around `here`, or else of every language in the repository."""
    found = _in_package(root, here) or [*_in_repository(root)]
    submodules = ["git submodule update --init --recursive"] * (root / ".gitmodules").exists()
    verify = joined([*((folder, each.verify) for folder, each in found), *after_tests], root)
    setups = [(each.setup_folder or folder, each.setup) for folder, each in found]
    return Commands(verify, joined([*((root, line) for line in submodules), *setups], root))


def configured_linters(root: Path, here: Path) -> list[Step]:
    """Return the linters and type checkers of the same packages. Without tests there are none."""
    in_package = _in_package(root, here)
    found = in_package or [*_in_repository(root)]
    folders = [folder for folder, _ in found]
    if found and not in_package:
        folders.append(root)
    steps = [(folder, command) for folder, each in found for command in each.linters]
    steps += [(folder, command) for folder in folders for command in linters.make(folder)]
    return [*dict.fromkeys(steps)]


def has_phases(backlog: Backlog) -> bool:
    headings = {heading for item in backlog.items if item.unfinished for heading in item.headings}
    return sum(bool(_PHASE.match(heading)) for heading in headings) > 1


def _in_package(root: Path, here: Path) -> list[tuple[Path, Commands]]:
    folders = (each for each in (here.resolve(), *here.resolve().parents) if root in each.parents)
    return next(filter(None, ([*_in_folder(folder, root)] for folder in folders)), [])


def _in_folder(folder: Path, root: Path) -> Iterator[tuple[Path, Commands]]:
    """A folder of tests, or of plans beside a script, is no package."""
    if any(next(folder.glob(name), None) for name in others.MANIFESTS):
        yield from ((folder, found) for detect in _DETECTORS if (found := detect(folder, root)))


def _in_repository(root: Path) -> Iterator[tuple[Path, Commands]]:
    """For each language: its tests at the top, or else those of its packages."""
    packages = subfolders(root)
    packages += [each for name in _GROUPING_FOLDERS for each in subfolders(root / name)]
    packages = [p for p in packages if any(next(p.glob(name), None) for name in others.MANIFESTS)]
    found = []
    for detect in _DETECTORS:
        if at_top := detect(root, root):
            found.append((root, at_top))
        else:
            found += [(p, each) for p in packages if (each := detect(p, root))][:_MAX_PACKAGES]
    make = others.make(root)
    has_tests_at_top = any(folder == root for folder, _ in found)
    if make and not has_tests_at_top:
        yield root, make
        found = [(folder, each._replace(verify="")) for folder, each in found]
    yield from found


def joined(steps: list[Step], root: Path) -> str:
    """One shell line that runs each command in its folder."""
    parts, current = [], root
    for folder, command in dict.fromkeys(step for step in steps if step[1]):
        if folder != current:
            path = os.path.relpath(folder, current)
            parts.append(f"cd {shlex.quote(f'./{path}' if path.startswith('-') else path)}")
        parts.append(command)
        current = folder
    return " && ".join(parts)
