"""Finding a project's test command, linters and set-up, by parsing its manifests."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from sprint.backlog.model import Backlog
from sprint.setup.detect import linters, make, node, others, python
from sprint.setup.detect.manifests import GROUPING_FOLDERS, Commands, Found, subfolders
from sprint.system.patterns import regex

Detector = Callable[[Path, Path], Commands | None]  # takes a folder and the top of the repository
Step = tuple[Path, str]  # a command, after the folder that it runs in

_DETECTORS: tuple[Detector, ...] = (python.detect, node.detect, *others.DETECTORS)
_WEBSITES = ("website", "site", "www")
_MAX_PACKAGES = 50  # of one language
_PHASE = regex(r"\W*(?:(?:phase|stage|milestone|step|part|week)\s+\w{1,3}\b|\d+\.\s)", re.I)


def commands(root: Path, here: Path, after_tests: Sequence[Step] = ()) -> Commands:
    """Those of the package around `here`, or else of every language in the repository.

    The result's `verify` begins with the builds.
    """
    found = _in_package(root, here) or _in_repository(root)
    builds = [(each.build_folder or folder, each.build) for folder, each in found]
    tests = [(folder, each.verify) for folder, each in found]
    submodules = [(root, "git submodule update --init --recursive")]
    setups = submodules * (root / ".gitmodules").exists()
    setups += [(each.setup_folder or folder, each.setup) for folder, each in found]
    return Commands(joined([*builds, *tests, *after_tests], root), joined(setups, root))


def only_builds(root: Path, here: Path) -> bool:
    """Whether there is a build and no test."""
    found = _in_package(root, here) or _in_repository(root)
    return bool(found) and not _has_tests(found)


def configured_linters(root: Path, here: Path) -> list[Step]:
    """Return the linters and type checkers of the packages that have tests or a build."""
    in_package = _in_package(root, here)
    found = in_package or _in_repository(root)
    folders = [folder for folder, _ in found]
    if found and not in_package:
        folders.append(root)
    steps = [(folder, command) for folder, each in found for command in each.linters]
    steps += [(folder, command) for folder in folders for command in linters.make(folder)]
    return [*dict.fromkeys(steps)]


def has_phases(backlog: Backlog) -> bool:
    headings = {heading for item in backlog.items if item.unfinished for heading in item.headings}
    return sum(bool(_PHASE.match(heading)) for heading in headings) > 1


def _in_package(root: Path, here: Path) -> list[Found]:
    """Those of the nearest package with tests. One that only builds counts if no other has any."""
    folders = (each for each in (here.resolve(), *here.resolve().parents) if root in each.parents)
    packages = [_in_folder(folder, root) for folder in folders if _is_package(folder)]
    if with_tests := next(filter(_has_tests, packages), None):
        return with_tests
    nearest = next(filter(None, packages), [])
    return [] if nearest and _has_tests(_in_repository(root)) else nearest


def _in_folder(folder: Path, root: Path) -> list[Found]:
    found = [(folder, each) for detect in _DETECTORS if (each := detect(folder, root))]
    return make.in_packages(found, [folder])


def _is_package(folder: Path) -> bool:
    """A folder of tests, or of plans beside a script, is no package."""
    has_manifest = any(next(folder.glob(name), None) for name in others.MANIFESTS)
    return has_manifest or make.has_tests(folder)


def _in_repository(root: Path) -> list[Found]:
    """Look in the usual places for packages. If no test is there, look in all folders two down."""
    below = subfolders(root)
    groups = (root / name for name in (*GROUPING_FOLDERS, "src"))
    usual = [*below, *(each for group in groups for each in subfolders(group))]
    if _has_tests(found := _among(root, usual)):
        return [each for each in found if each[1].verify or each[0].name not in _WEBSITES]
    deeper = (each for group in below for each in subfolders(group))
    return _among(root, [*dict.fromkeys((*usual, *deeper))])


def _among(root: Path, folders: list[Path]) -> list[Found]:
    packages = [*filter(_is_package, folders)]
    found = [each for detect in _DETECTORS for each in _of_language(detect, root, packages)]
    if any(folder == root and each.verify for folder, each in found):
        return make.beside_tests_at_top(found, root)
    if make.has_tests(root):
        return make.for_all(found, root)
    return make.in_packages(found, [*filter(make.has_tests, packages)][:_MAX_PACKAGES])


def _of_language(detect: Detector, root: Path, packages: list[Path]) -> list[Found]:
    """Return its tests at the top, or else its build there and what its packages have."""
    at_top = [(root, each)] if (each := detect(root, root)) else []
    is_bare_python = detect is python.detect and not (each and each.setup)
    if _has_tests(at_top) and not is_bare_python:
        return at_top
    below = [(folder, each) for folder in packages if (each := detect(folder, root))]
    below.sort(key=lambda found: not found[1].verify)
    if _has_tests(at_top):  # from the top, pytest would run the packages' tests uninstalled
        return below[:_MAX_PACKAGES] if any(each.setup for _, each in below) else at_top
    return at_top + below[:_MAX_PACKAGES]


def _has_tests(found: list[Found]) -> bool:
    return any(each.verify for _, each in found)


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
