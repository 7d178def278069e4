"""A note that there is nothing to do, so that an idle firing can leave before its imports.

It names the files that the answer came from, and whoever takes the repository's lock deletes it. So
while it is there and those files are the same, the answer is too. It lasts an hour at most,
so that an idle project is still pruned, and a note that a wrong clock dated ahead is not believed.
"""

import json
import time
from collections.abc import Mapping
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from sprint import __version__

_NAME = "at-rest.json"
_LIFETIME = 3600  # seconds


def write(
    directory: Path,
    evidence: Mapping[Path, bytes],
    now: float,
    ends: list[float],
    run: dict[str, str] | None,
) -> None:
    """If the backlog has a schedule, `run` is what a `ScheduledRun` holds apart from its time."""
    digests = {str(file): sha256(data).hexdigest() for file, data in evidence.items()}
    note = [__version__, str(directory), now, min([now + _LIFETIME, *ends]), digests, run]
    (directory / _NAME).write_text(json.dumps(note))


def delete(directory: Path) -> None:
    (directory / _NAME).unlink(missing_ok=True)


def is_valid(checkout: Path, *, scheduled: bool = False) -> bool:
    """False in any doubt, which only means that the firing looks for itself.

    A scheduled run that may leave is recorded, or the report would take it for a missed one.
    """
    directory = checkout / ".git" / "sprint"
    try:
        version, place, written, until, digests, run = json.loads((directory / _NAME).read_bytes())
        return (
            (version, place) == (__version__, str(directory.resolve()))
            and written <= time.time() < until
            and all(sha256(Path(f).read_bytes()).hexdigest() == d for f, d in digests.items())
            and (not scheduled or (run is not None and _record(Path(place), run)))
        )
    except (OSError, ValueError):
        return False


def _record(directory: Path, run: dict[str, str]) -> bool:
    """Does what `State.save_scheduled_run` does, whose imports take most of an idle run's time."""
    import sqlite3
    from datetime import datetime

    now = datetime.now().astimezone()
    row = (now.timestamp(), json.dumps(run | {"time": now.isoformat()}))
    try:
        address = f"{(directory / 'state.db').as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as database:
            database.execute("INSERT INTO ticks VALUES (?, ?)", row)
    except sqlite3.Error:
        return False
    return True
