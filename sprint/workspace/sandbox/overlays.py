"""Showing a folder so that no socket in it can be used, whenever that is made.

A read-only mount does not stop a connection. An overlay does, since its files are not the ones
that servers listen on.
"""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from sprint.system import process
from sprint.workspace.sandbox.executor import program_path

_PROBE_TIMEOUT = 60


def options(folder: Path, empty: Path) -> list[str]:
    """An overlay needs a second layer, which must not be inside the first."""
    place = str(folder)
    if empty.is_relative_to(folder):
        return ["--overlay-src", place, "--tmp-overlay", place, "--remount-ro", place]
    return ["--overlay-src", str(empty), "--overlay-src", place, "--ro-overlay", place]


def possible(folders: Iterable[Path], empty: Path) -> set[Path]:
    """The folders for which it works. The kernel refuses one that has a mount inside."""
    around_mounts = {folder for mount in _mount_points() for folder in mount.parents}
    usable = (f for f in folders if f not in around_mounts and os.access(f, os.R_OK | os.X_OK))
    wanted = tuple(sorted(usable))
    if _starts(wanted, empty):
        return set(wanted)
    if not _starts((empty,), empty):  # before bubblewrap 0.11 or Linux 5.11
        return set()
    return _those_that_start(wanted, empty)


def _those_that_start(folders: tuple[Path, ...], empty: Path) -> set[Path]:
    """Found by halving, since some file systems cannot be a layer."""
    if _starts(folders, empty):
        return set(folders)
    if not (half := len(folders) // 2):
        return set()
    return _those_that_start(folders[:half], empty) | _those_that_start(folders[half:], empty)


@lru_cache(maxsize=256)
def _starts(folders: tuple[Path, ...], empty: Path) -> bool:
    argv = [program_path("bwrap"), "--unshare-user", "--ro-bind", "/", "/"]
    argv += [word for folder in folders for word in options(folder, empty)]
    command = process.Command([*argv, *process.shell(":")], Path("/"), {})
    return process.capture(command, _PROBE_TIMEOUT)[0].ok


def _mount_points() -> list[Path]:
    rows = Path("/proc/self/mountinfo").read_bytes().splitlines()
    names = (re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), r.split()[4]) for r in rows)
    return [Path(os.fsdecode(name)) for name in names]
