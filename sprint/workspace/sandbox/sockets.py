"""Finding the sockets that exist now, for the folders that no overlay can shield."""

import os
import stat
from pathlib import Path

from sprint.system.debug import ignoring
from sprint.workspace.sandbox import places
from sprint.workspace.sandbox.places import real


def is_socket(place: Path) -> bool:
    with ignoring("it is gone, or is not ours", OSError):
        return stat.S_ISSOCK(place.lstat().st_mode)
    return False


def folders() -> set[Path]:
    """The folders that may hold one.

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
    for process in Path("/proc").glob("[0-9]*"):
        with ignoring("it has ended, or is not ours", OSError):
            found.add((process / "cwd").readlink())
    return found
