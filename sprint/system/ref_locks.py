"""Removing the locks on refs that a killed git left, which would stop every later update."""

import time
from collections.abc import Collection
from pathlib import Path

from sprint.system.debug import ignoring, log

# What git locks to write or delete the refs that only sprint uses.
OF_OWN_REFS = ("refs/sprint*/**/*.lock", "packed-refs.lock", "packed-refs.new", "reftable/*.lock")

_PATIENCE = 5.0  # seconds; a running git holds such a lock for milliseconds
_FILE_TIME_STEP = 2.0  # seconds, on the coarsest file systems


def of_branch(ref: str) -> tuple[str, ...]:
    return (f"{ref}.lock", "HEAD.lock", "reftable/*.lock")


def remove_stale(git_dirs: Collection[Path], patterns: Collection[str], began: float) -> None:
    """Remove those of these locks that were made after `began` and that nobody releases."""
    found = {lock for folder in git_dirs for name in patterns for lock in folder.glob(name)}
    stale = {lock: made for lock in found if (made := _made(lock)) >= began - _FILE_TIME_STEP}
    deadline = time.monotonic() + _PATIENCE
    while stale and time.monotonic() < deadline:
        time.sleep(0.05)
        stale = {lock: made for lock, made in stale.items() if _made(lock) == made}
    for lock in stale:
        log("removing %s, which a killed git left", lock)
        lock.unlink(missing_ok=True)


def _made(lock: Path) -> float:
    with ignoring("it has been released", FileNotFoundError):
        return lock.stat().st_mtime
    return 0
