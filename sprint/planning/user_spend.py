"""What all the user's projects have spent, read from their databases without their locks."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from sprint.store import known_projects
from sprint.store.database import FILE_NAME
from sprint.store.records import Outcome, Spend
from sprint.store.repository import Repository
from sprint.system.debug import ignoring

_BUSY_TIMEOUT = 2  # seconds; a reader waits only while SQLite recovers or closes a database
_QUERY = """SELECT id, item_id, started, json_extract(data, '$.outcome'),
        CAST(json_extract(data, '$.usd') AS REAL), CAST(json_extract(data, '$.tokens') AS INTEGER)
    FROM firings WHERE started >= ? AND started < ?"""


class _Cost(NamedTuple):
    outcome: str
    usd: float | None
    tokens: int | None

    @property
    def progress(self) -> tuple[bool, float, int]:
        """Orders the copies of one firing's record, the latest last."""
        return self.outcome != Outcome.RUNNING, self.usd or 0, self.tokens or 0


def during(repo: Repository, start: datetime, end: datetime) -> Spend:
    """Sum the firings that began in this time. One that several clones know of counts once."""
    firings: dict[tuple[int, str, float], _Cost] = {}
    for number, item_id, started, *values in _rows(repo, (start.timestamp(), end.timestamp())):
        key, cost = (number, item_id, started), _Cost(*values)
        firings[key] = max(cost, firings.get(key, cost), key=lambda each: each.progress)
    return Spend(
        usd=sum(cost.usd or 0 for cost in firings.values()),
        tokens=sum(cost.tokens or 0 for cost in firings.values()),
        firings=sum(cost.outcome != Outcome.HELD for cost in firings.values()),
        unpriced=0,  # no limit applies to it
    )


def _rows(repo: Repository, times: tuple[float, float]) -> Iterator[Any]:
    yield from repo.state.database.run(_QUERY, *times)
    for known in known_projects.everything():
        with ignoring("a broken or missing project is skipped", OSError, ValueError, sqlite3.Error):
            if (common := known.common_git_dir()) != repo.common:
                yield from _read(common / repo.directory.name / FILE_NAME, times)


def _read(database: Path, times: tuple[float, float]) -> list[Any]:
    """Open it read-only, so that nothing is created or migrated in another project."""
    address = f"{database.as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, timeout=_BUSY_TIMEOUT, uri=True)) as connection:
        return connection.execute(_QUERY, times).fetchall()
