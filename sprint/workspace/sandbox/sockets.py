"""Keeping a command on Linux from the sockets outside its sandbox.

A read-only mount does not stop a connection. An overlay does, whenever the socket is made, since
its files are not the ones that servers listen on. In a folder that can have no overlay, the sockets
that exist now must be found.
"""

import os
import re
import stat
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from sprint.system import process
from sprint.system.debug import ignoring
from sprint.workspace.sandbox import places
from sprint.workspace.sandbox.executor import program_path
from sprint.workspace.sandbox.places import real

_PROBE_TIMEOUT = 60


def overlay(folder: Path, empty: Path) -> list[str]:
    """An overlay needs a second layer, which must not be inside the first."""
    place = str(folder)
    if empty.is_relative_to(folder):
        return ["--overlay-src", place, "--tmp-overlay", place, "--remount-ro", place]
    return ["--overlay-src", str(empty), "--overlay-src", place, "--ro-overlay", place]


def fit_for_overlay(folders: Iterable[Path], empty: Path) -> set[Path]:
    """The folders that can have one. The kernel refuses one that has a mount inside."""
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
    argv += [word for folder in folders for word in overlay(folder, empty)]
    command = process.Command([*argv, *process.shell(":")], Path("/"), {})
    return process.capture(command, _PROBE_TIMEOUT)[0].ok


def _mount_points() -> list[Path]:
    rows = Path("/proc/self/mountinfo").read_bytes().splitlines()
    names = (re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), r.split()[4]) for r in rows)
    return [Path(os.fsdecode(name)) for name in names]


def is_socket(place: Path) -> bool:
    with ignoring("it is gone, or is not ours", OSError):
        return stat.S_ISSOCK(place.lstat().st_mode)
    return False


def possible_folders() -> set[Path]:
    """The folders that may hold a socket.

    The kernel lists each socket by the name that it was bound to. That may be relative to where
    its server runs, or have been changed since, as ssh does.
    """
    table = os.fsdecode(Path("/proc/net/unix").read_bytes()).split("\n")[1:]
    names = {row[7] for line in table if len(row := line.split(maxsplit=7)) == 8}
    found = {Path(name).parent for name in names if not name.startswith("@")}
    if relative := {folder for folder in found if not folder.is_absolute()}:
        found -= relative
        found |= {start / folder for start in _working_folders() for folder in relative}
    return {real(folder) for folder in found if places.exists(folder)}


def _working_folders() -> set[Path]:
    found = set()
    for folder in Path("/proc").glob("[0-9]*"):
        with ignoring("it has ended, or is not ours", OSError):
            found.add((folder / "cwd").readlink())
    return found
