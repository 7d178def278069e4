"""The one database of a repository's sprint. Git history stands without it."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sprint.store.records import (
    FiringRecord,
    ItemRecord,
    Loop,
    Message,
    Spend,
    Standing,
    Tick,
    Watcher,
)
from sprint.system import files
from sprint.system.errors import MachineError, SprintError

FILE_NAME = "state.db"

# The database's version is the number of these that it has been through. Only ever append.
_MIGRATIONS = (
    (
        "CREATE TABLE standing (id INTEGER PRIMARY KEY, data TEXT NOT NULL)",
        "CREATE TABLE firings (id INTEGER PRIMARY KEY, item_id TEXT, started REAL, data TEXT)",
        "CREATE INDEX firings_by_item ON firings (item_id)",
        "CREATE TABLE items (id TEXT PRIMARY KEY, data TEXT NOT NULL)",
        "CREATE TABLE landings (item_id TEXT PRIMARY KEY, firing INTEGER, commit_id TEXT)",
        "CREATE TABLE inbox (id INTEGER PRIMARY KEY, data TEXT NOT NULL)",
        "CREATE TABLE ticks (time REAL, data TEXT NOT NULL)",
        "CREATE TABLE loops (id TEXT PRIMARY KEY, data TEXT NOT NULL)",
        "CREATE TABLE watchers (id TEXT PRIMARY KEY, data TEXT NOT NULL)",
        "CREATE TABLE shared (id INTEGER PRIMARY KEY, commit_id TEXT, data BLOB)",
    ),
)

Record = TypeVar("Record")


class State:
    def __init__(self, directory: Path) -> None:
        self._path = directory / FILE_NAME
        self._turn = threading.RLock()
        with self._explained():
            self._db = sqlite3.connect(
                self._path, timeout=60, isolation_level=None, check_same_thread=False
            )
        self._migrate()

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        with self._turn:
            if self._db.in_transaction:
                yield
                return
            self._run("BEGIN IMMEDIATE")
            try:
                yield
                self._run("COMMIT" if keep else "ROLLBACK")
            finally:
                self._db.rollback()

    def standing(self) -> Standing:
        return next(iter(self._load(Standing, "standing")), None) or Standing()

    @contextmanager
    def changing(self) -> Iterator[Standing]:
        """The standing, saved on the way out along with all else written. Never nest this."""
        with self.transaction():
            standing = self.standing()
            before = _json(standing)
            yield standing
            if (after := _json(standing)) != before:
                self._run("REPLACE INTO standing VALUES (1, ?)", after)

    def save_firing(self, firing: FiringRecord) -> None:
        row = (firing.id, firing.item_id, firing.started.timestamp(), _json(firing))
        self._run("REPLACE INTO firings VALUES (?, ?, ?, ?)", *row)

    def firing(self, firing_id: int) -> FiringRecord | None:
        return next(iter(self._load(FiringRecord, "firings WHERE id = ?", firing_id)), None)

    def firings(self, first: int = 0) -> list[FiringRecord]:
        return self._load(FiringRecord, "firings WHERE id >= ? ORDER BY id", first)

    def firings_of(self, item_id: str, last: int = 20) -> list[FiringRecord]:
        query = "firings WHERE item_id = ? ORDER BY id DESC LIMIT ?"
        return self._load(FiringRecord, query, item_id, last)[::-1]

    def running_firings(self) -> list[FiringRecord]:
        return self._load(FiringRecord, "firings WHERE json_extract(data, '$.outcome') = 'running'")

    def forget_firings(self, ids: Iterable[int]) -> None:
        self._run("DELETE FROM firings WHERE id IN (SELECT value FROM json_each(?))", _json([*ids]))

    def latest_landed(self, limit: int, having: str = "commit") -> list[FiringRecord]:
        query = (
            "firings WHERE json_extract(data, '$.outcome') = 'landed'"
            " AND json_extract(data, '$.loop') = '' AND json_extract(data, ?) != ''"
            " ORDER BY id DESC LIMIT ?"
        )
        return self._load(FiringRecord, query, f"$.{having}", limit)

    def landed_since(self, time: datetime | None) -> list[FiringRecord]:
        query = (
            "firings WHERE json_extract(data, '$.outcome') = 'landed'"
            " AND julianday(json_extract(data, '$.finished')) > coalesce(julianday(?), 0)"
        )
        return self._load(FiringRecord, query, time and time.isoformat())

    def spend(self, first: int = 0, item_id: str = "", since: datetime | None = None) -> Spend:
        """What firings cost. One that met a hold is paid for, but is not counted as a firing."""
        usd, tokens, firings, unpriced = self._run(
            """SELECT sum(json_extract(data, '$.usd')), sum(json_extract(data, '$.tokens')),
                total(json_extract(data, '$.outcome') != 'held'),
                total(json_extract(data, '$.called') AND json_extract(data, '$.usd') IS NULL
                    AND json_extract(data, '$.outcome') != 'running')
            FROM firings WHERE id >= ? AND started >= ? AND ? IN ('', item_id)""",
            first,
            since.timestamp() if since else 0,
            item_id,
        )[0]
        return Spend(usd, tokens, int(firings), int(unpriced))

    def item(self, item_id: str) -> ItemRecord:
        return (
            next(iter(self._load(ItemRecord, "items WHERE id = ?", item_id)), None) or ItemRecord()
        )

    @contextmanager
    def changing_item(self, item_id: str) -> Iterator[ItemRecord]:
        with self.transaction():
            yield (record := self.item(item_id))
            self.save_item(item_id, record)

    def save_item(self, item_id: str, record: ItemRecord) -> None:
        self._run("REPLACE INTO items VALUES (?, ?)", item_id, _json(record))

    def items(self, having: str = "") -> dict[str, ItemRecord]:
        """All of them, or those in which this text is not empty."""
        where = f"WHERE json_extract(data, '$.{having}') != ''" if having else ""
        rows = self._run(f"SELECT id, data FROM items {where}")
        return {key: msgspec.json.decode(data, type=ItemRecord) for key, data in rows}

    def unwritten_notes(self) -> dict[str, str]:
        return {key: memory.note for key, memory in self.items(having="note").items()}

    def landings(self) -> dict[str, int]:
        """For each item ID, the last firing that landed it on the branch."""
        return dict(self._run("SELECT item_id, firing FROM landings"))

    def landed_commit(self, firing_id: int) -> str:
        rows = self._run("SELECT commit_id FROM landings WHERE firing = ?", firing_id)
        return rows[0][0] if rows else ""

    def save_landing(self, item_id: str, firing_id: int, commit: str) -> None:
        self._run("REPLACE INTO landings VALUES (?, ?, ?)", item_id, firing_id, commit)

    def forget_landings(self, item_id: str = "") -> None:
        """Of one item, or of all."""
        self._run("DELETE FROM landings WHERE ? IN ('', item_id)", item_id)

    def loops(self) -> list[Loop]:
        return sorted(self._load(Loop, "loops"), key=lambda loop: (loop.since, loop.id))

    def save_loop(self, loop: Loop) -> None:
        self._run("REPLACE INTO loops VALUES (?, ?)", loop.id, _json(loop))

    def delete_loop(self, loop_id: str) -> None:
        self._run("DELETE FROM loops WHERE id = ?", loop_id)

    def watchers(self) -> list[Watcher]:
        return sorted(self._load(Watcher, "watchers"), key=lambda each: (each.since, each.id))

    def watcher(self, watcher_id: str) -> Watcher | None:
        return next(iter(self._load(Watcher, "watchers WHERE id = ?", watcher_id)), None)

    def save_watcher(self, watcher: Watcher) -> None:
        self._run("REPLACE INTO watchers VALUES (?, ?)", watcher.id, _json(watcher))

    def delete_watcher(self, watcher_id: str) -> None:
        self._run("DELETE FROM watchers WHERE id = ?", watcher_id)

    def post(self, message: Message) -> None:
        self._run("INSERT INTO inbox (data) VALUES (?)", _json(message))

    def retract(self, message: Message) -> None:
        for number, stored in self.messages_after(0).items():
            if (stored.time, stored.text) == (message.time, message.text):
                self._run("DELETE FROM inbox WHERE id = ?", number)

    def messages(self, *, mark_read: bool = False) -> list[Message]:
        with self.transaction():
            messages = self._load(Message, "inbox ORDER BY id")
            if mark_read:
                self._run("UPDATE inbox SET data = json_set(data, '$.read', json('true'))")
        return messages

    def last_message(self) -> int:
        return int(self._run("SELECT coalesce(max(id), 0) FROM inbox")[0][0])

    def messages_after(self, number: int) -> dict[int, Message]:
        rows = self._run("SELECT id, data FROM inbox WHERE id > ? ORDER BY id", number)
        return {key: msgspec.json.decode(data, type=Message) for key, data in rows}

    def save_tick(self, tick: Tick) -> None:
        self._run("INSERT INTO ticks VALUES (?, ?)", tick.time.timestamp(), _json(tick))

    def ticks(self) -> list[Tick]:
        return self._load(Tick, "ticks ORDER BY time")

    def forget_ticks(self, before: datetime) -> None:
        self._run("DELETE FROM ticks WHERE time < ?", before.timestamp())

    def shared(self) -> tuple[str, bytes]:
        """The commit and the content of the remote's state, as last seen."""
        return next(iter(self._run("SELECT commit_id, data FROM shared")), ("", b""))

    def save_shared(self, commit: str, data: bytes) -> None:
        self._run("REPLACE INTO shared VALUES (1, ?, ?)", commit, data)

    def _migrate(self) -> None:
        self._run("PRAGMA synchronous = NORMAL")
        if self._version() == len(_MIGRATIONS):
            return
        self._run("PRAGMA journal_mode = WAL")
        with self.transaction():
            for migration in _MIGRATIONS[self._version() :]:
                for statement in migration:
                    self._run(statement)
            self._run(f"PRAGMA user_version = {len(_MIGRATIONS)}")

    def _version(self) -> int:
        version: int = self._run("PRAGMA user_version")[0][0]
        if version > len(_MIGRATIONS):
            raise SprintError(f"{self._path}: written by a newer sprint; upgrade sprint-runner")
        return version

    def _load(self, kind: type[Record], source: str, *values: object) -> list[Record]:
        rows = self._run(f"SELECT data FROM {source}", *values)
        return [msgspec.json.decode(data, type=kind) for (data,) in rows]

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._turn, self._explained():
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            fix = files.lack_of_space(self._path) or "check the disk and your rights to it"
            raise MachineError(f"{self._path}: {error}; {fix}") from None
        except sqlite3.DatabaseError as error:
            raise MachineError(
                f"{self._path}: {error}; move it away and run `sprint init` (git log keeps history)"
            ) from None


def _json(record: object) -> str:
    return msgspec.json.encode(record).decode()
