"""Removing the locks on refs that a killed git left, which would stop every later update."""

import time
from collections.abc import Collection
from pathlib import Path

from sprint.system.debug import ignoring, log

_PATTERNS = (
    *("*HEAD.lock", "AUTO_MERGE.lock", "refs/**/*.lock", "reftable/*.lock"),
    *("packed-refs.lock", "packed-refs.new", "shallow.lock"),
)
_PATIENCE = 5.0  # seconds; a running git holds such a lock for milliseconds
_FILE_TIME_STEP = 2.0  # seconds, on the coarsest file systems


def remove_stale(git_dirs: Collection[Path], began: float) -> None:
    """Remove the locks that were made after the killed git began, and that nobody releases."""
    found = {lock for folder in git_dirs for name in _PATTERNS for lock in folder.glob(name)}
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
