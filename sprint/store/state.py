"""Reading and writing the records in the database."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from sprint.store.database import Database, to_json
from sprint.store.records import (
    FiringRecord,
    ItemRecord,
    Loop,
    Message,
    ScheduledRun,
    Spend,
    Watcher,
)
from sprint.store.sections.notifications import NotificationsSection
from sprint.store.sections.progress import ProgressSection
from sprint.store.sections.remote import RemoteSection
from sprint.store.sections.scheduling import SchedulingSection
from sprint.store.sections.setup import SetupSection

_KIND = "coalesce(json_extract(data, '$.kind'), kind_from_loop(json_extract(data, '$.loop')))"


class State:
    """All that a repository's sprint remembers. Git history is complete without it."""

    def __init__(self, directory: Path) -> None:
        self._db = Database(directory)
        self.transaction = self._db.transaction
        self.setup = SetupSection(self._db)
        self.progress = ProgressSection(self._db)
        self.scheduling = SchedulingSection(self._db)
        self.remote = RemoteSection(self._db)
        self.notifications = NotificationsSection(self._db)

    @staticmethod
    def shared_defaults() -> dict[str, Any]:
        sections = (ProgressSection, SchedulingSection, NotificationsSection)
        return {key: value for each in sections for key, value in each.shared_defaults().items()}

    def shared_values(self) -> dict[str, Any]:
        """The keys of the sections that all clones of a remote have in common."""
        sections = (self.progress, self.scheduling, self.notifications)
        return {key: value for each in sections for key, value in each.shared_values().items()}

    def adopt_shared(self, values: dict[str, Any]) -> None:
        for section in (self.progress, self.scheduling, self.notifications):
            section.adopt_shared(values)

    def save_firing(self, firing: FiringRecord) -> None:
        row = (firing.id, firing.item_id, firing.started.timestamp(), to_json(firing))
        self._db.run("REPLACE INTO firings VALUES (?, ?, ?, ?)", *row)

    def firing(self, firing_id: int) -> FiringRecord | None:
        return next(iter(self._db.load(FiringRecord, "firings WHERE id = ?", firing_id)), None)

    def firings(self, first: int = 0) -> list[FiringRecord]:
        return self._db.load(FiringRecord, "firings WHERE id >= ? ORDER BY id", first)

    def firings_of(self, item_id: str, last: int = 20) -> list[FiringRecord]:
        query = "firings WHERE item_id = ? ORDER BY id DESC LIMIT ?"
        return self._db.load(FiringRecord, query, item_id, last)[::-1]

    def has_fired(self, *, items: bool) -> bool:
        """Whether there is a firing of an item, or else of any other kind of task."""
        query = f"SELECT 1 FROM firings WHERE ({_KIND} = 'item') = ? LIMIT 1"
        return bool(self._db.run(query, items))

    def running_firings(self) -> list[FiringRecord]:
        return self._db.load(
            FiringRecord, "firings WHERE json_extract(data, '$.outcome') = 'running'"
        )

    def forget_firings(self, ids: Iterable[int]) -> None:
        self._db.run(
            "DELETE FROM firings WHERE id IN (SELECT value FROM json_each(?))", to_json([*ids])
        )

    def last_landed_item(self) -> FiringRecord | None:
        query = (
            "firings WHERE json_extract(data, '$.outcome') = 'landed'"
            f" AND {_KIND} = 'item' ORDER BY id DESC LIMIT 1"
        )
        return next(iter(self._db.load(FiringRecord, query)), None)

    def latest_with_notes(self, limit: int) -> list[FiringRecord]:
        """Firings of items that succeeded and left notes for later agents, oldest first."""
        query = (
            "firings WHERE json_extract(data, '$.outcome') IN ('landed', 'done')"
            f" AND json_extract(data, '$.notes') != '' AND {_KIND} = 'item'"
            " ORDER BY id DESC LIMIT ?"
        )
        return self._db.load(FiringRecord, query, limit)[::-1]

    def landed_since(self, time: datetime | None) -> list[FiringRecord]:
        query = (
            "firings WHERE json_extract(data, '$.outcome') = 'landed'"
            " AND julianday(json_extract(data, '$.finished')) > coalesce(julianday(?), 0)"
        )
        return self._db.load(FiringRecord, query, time and time.isoformat())

    def spend(
        self, first: int = 0, item_id: str = "", during: tuple[datetime, datetime] | None = None
    ) -> Spend:
        """What firings cost. One that met a hold is paid for, but is not counted as a firing."""
        start, end = [time.timestamp() for time in during] if during else (0, math.inf)
        usd, tokens, firings, unpriced = self._db.run(
            """SELECT sum(json_extract(data, '$.usd')), sum(json_extract(data, '$.tokens')),
                total(json_extract(data, '$.outcome') != 'held'),
                total(json_extract(data, '$.called')
                    AND json_extract(data, '$.outcome') != 'running'
                    AND (json_extract(data, '$.usd') IS NULL
                        OR json_extract(data, '$.cost_is_incomplete')))
            FROM firings WHERE id >= ? AND started >= ? AND started < ? AND ? IN ('', item_id)""",
            first,
            start,
            end,
            item_id,
        )[0]
        return Spend(usd, tokens, int(firings), int(unpriced))

    def item(self, item_id: str) -> ItemRecord:
        return (
            next(iter(self._db.load(ItemRecord, "items WHERE id = ?", item_id)), None)
            or ItemRecord()
        )

    @contextmanager
    def changing_item(self, item_id: str) -> Iterator[ItemRecord]:
        with self.transaction():
            yield (record := self.item(item_id))
            self.save_item(item_id, record)

    def save_item(self, item_id: str, record: ItemRecord) -> None:
        self._db.run("REPLACE INTO items VALUES (?, ?)", item_id, to_json(record))

    def items(self, having: str = "") -> dict[str, ItemRecord]:
        """All of them, or those in which this text is not empty."""
        where = f"WHERE json_extract(data, '$.{having}') != ''" if having else ""
        rows = self._db.run(f"SELECT id, data FROM items {where}")
        return {key: msgspec.json.decode(data, type=ItemRecord) for key, data in rows}

    def item_ids(self) -> set[str]:
        return {item_id for (item_id,) in self._db.run("SELECT id FROM items")}

    def unwritten_notes(self) -> dict[str, str]:
        return {key: item_record.note for key, item_record in self.items(having="note").items()}

    def landings(self) -> dict[str, int]:
        """For each item ID, the last firing that landed it on the branch."""
        return dict(self._db.run("SELECT item_id, firing FROM landings"))

    def landed_commit(self, firing_id: int) -> str:
        rows = self._db.run("SELECT commit_id FROM landings WHERE firing = ?", firing_id)
        return rows[0][0] if rows else ""

    def save_landing(self, item_id: str, firing_id: int, commit: str) -> None:
        self._db.run("REPLACE INTO landings VALUES (?, ?, ?)", item_id, firing_id, commit)

    def forget_landings(self, item_id: str = "") -> None:
        """Of one item, or of all."""
        self._db.run("DELETE FROM landings WHERE ? IN ('', item_id)", item_id)

    def loops(self) -> list[Loop]:
        return sorted(self._db.load(Loop, "loops"), key=lambda loop: (loop.since, loop.id))

    def save_loop(self, loop: Loop) -> None:
        self._db.run("REPLACE INTO loops VALUES (?, ?)", loop.id, to_json(loop))

    def delete_loop(self, loop_id: str) -> None:
        self._db.run("DELETE FROM loops WHERE id = ?", loop_id)

    def watchers(self) -> list[Watcher]:
        return sorted(self._db.load(Watcher, "watchers"), key=lambda each: (each.since, each.id))

    def watcher(self, watcher_id: str) -> Watcher | None:
        return next(iter(self._db.load(Watcher, "watchers WHERE id = ?", watcher_id)), None)

    def save_watcher(self, watcher: Watcher) -> None:
        self._db.run("REPLACE INTO watchers VALUES (?, ?)", watcher.id, to_json(watcher))

    def delete_watcher(self, watcher_id: str) -> None:
        self._db.run("DELETE FROM watchers WHERE id = ?", watcher_id)

    def post(self, message: Message) -> None:
        self._db.run("INSERT INTO inbox (data) VALUES (?)", to_json(message))

    def retract(self, message: Message) -> None:
        for number, stored in self.messages_after(0).items():
            if (stored.time, stored.text) == (message.time, message.text):
                self._db.run("DELETE FROM inbox WHERE id = ?", number)

    def messages(self, *, mark_read: bool = False) -> list[Message]:
        with self.transaction():
            messages = self._db.load(Message, "inbox ORDER BY id")
            if mark_read:
                self._db.run("UPDATE inbox SET data = json_set(data, '$.read', json('true'))")
        return messages

    def forget_messages(self, numbers: Iterable[int]) -> None:
        self._db.run(
            "DELETE FROM inbox WHERE id IN (SELECT value FROM json_each(?))", to_json([*numbers])
        )

    def has_message(self, text: str) -> bool:
        return bool(
            self._db.run("SELECT 1 FROM inbox WHERE json_extract(data, '$.text') = ?", text)
        )

    def last_message(self) -> int:
        return int(self._db.run("SELECT coalesce(max(id), 0) FROM inbox")[0][0])

    def messages_after(self, number: int) -> dict[int, Message]:
        rows = self._db.run("SELECT id, data FROM inbox WHERE id > ? ORDER BY id", number)
        return {key: msgspec.json.decode(data, type=Message) for key, data in rows}

    def save_scheduled_run(self, tick: ScheduledRun) -> None:
        self._db.run("INSERT INTO ticks VALUES (?, ?)", tick.time.timestamp(), to_json(tick))

    def scheduled_runs(self) -> list[ScheduledRun]:
        return self._db.load(ScheduledRun, "ticks ORDER BY time")

    def forget_scheduled_runs(self, before: datetime) -> None:
        self._db.run("DELETE FROM ticks WHERE time < ?", before.timestamp())

    def shared(self) -> tuple[str, bytes]:
        """The commit and the content of the remote's state, as last seen."""
        return next(iter(self._db.run("SELECT commit_id, data FROM shared")), ("", b""))

    def save_shared(self, commit: str, data: bytes) -> None:
        self._db.run("REPLACE INTO shared VALUES (1, ?, ?)", commit, data)
