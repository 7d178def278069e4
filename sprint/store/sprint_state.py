"""A sprint's records in the database: its progress, items, landings and scheduled runs.

A named sprint shares the tables with the main one. Its rows' IDs begin with its key and a slash.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec.structs import replace

from sprint.store.database import Database, to_json
from sprint.store.firing_queries import FiringQueries
from sprint.store.records import ItemRecord, ScheduledRun
from sprint.store.sections import Progress, ProgressSection, prefix_of

_OWN_ITEMS = "items WHERE substr(id, 1, instr(id, '/')) = ?"
_OWN_LANDINGS = "landings WHERE substr(item_id, 1, instr(item_id, '/')) = ?"


class SprintRecords(FiringQueries):
    def __init__(self, database: Database, key: str = "") -> None:
        super().__init__(database, key)
        self._key, self._prefix = key, prefix_of(key)
        self.transaction = database.transaction
        self.progress = ProgressSection(database, Progress, self._prefix)

    def item(self, item_id: str) -> ItemRecord:
        found = self.database.load_one(ItemRecord, "items WHERE id = ?", self._prefix + item_id)
        return found or ItemRecord()

    @contextmanager
    def changing_item(self, item_id: str) -> Iterator[ItemRecord]:
        with self.transaction():
            yield (record := self.item(item_id))
            self.save_item(item_id, record)

    def save_item(self, item_id: str, record: ItemRecord) -> None:
        row = (self._prefix + item_id, to_json(record))
        self.database.run("REPLACE INTO items VALUES (?, ?)", *row)

    def items(self, having: str = "") -> dict[str, ItemRecord]:
        """All of them, or those in which this field is not empty or false."""
        condition = f"AND json_extract(data, '$.{having}') NOT IN ('', 0, '[]')" if having else ""
        found = self.database.load_by_id(ItemRecord, f"{_OWN_ITEMS} {condition}", self._prefix)
        return {key.removeprefix(self._prefix): record for key, record in found.items()}

    def item_ids(self) -> set[str]:
        rows = self.database.run(f"SELECT id FROM {_OWN_ITEMS}", self._prefix)
        return {key.removeprefix(self._prefix) for (key,) in rows}

    def unwritten_notes(self) -> dict[str, str]:
        return {key: item_record.note for key, item_record in self.items(having="note").items()}

    def landings(self) -> dict[str, int]:
        """For each item ID, the last firing that landed it on the branch."""
        rows = self.database.run(f"SELECT item_id, firing FROM {_OWN_LANDINGS}", self._prefix)
        return {key.removeprefix(self._prefix): firing for key, firing in rows}

    def landed_commit(self, firing_id: int) -> str:
        query = f"SELECT commit_id FROM {_OWN_LANDINGS} AND firing = ?"
        rows = self.database.run(query, self._prefix, firing_id)
        return rows[0][0] if rows else ""

    def save_landing(self, item_id: str, firing_id: int, commit: str) -> None:
        row = (self._prefix + item_id, firing_id, commit)
        self.database.run("REPLACE INTO landings VALUES (?, ?, ?)", *row)

    def forget_landings(self, item_id: str = "") -> None:
        """Of one item, or of all."""
        query = f"DELETE FROM {_OWN_LANDINGS} AND ? IN ('', item_id)"
        self.database.run(query, self._prefix, item_id and self._prefix + item_id)

    def save_scheduled_run(self, tick: ScheduledRun) -> None:
        row = (tick.time.timestamp(), to_json(replace(tick, sprint=self._key)))
        self.database.run("INSERT INTO ticks VALUES (?, ?)", *row)

    def scheduled_runs(self) -> list[ScheduledRun]:
        runs = self.database.load(ScheduledRun, "ticks ORDER BY time")
        return [run for run in runs if run.sprint == self._key]

    def forget_scheduled_runs(self, before: datetime) -> None:
        """Those of every sprint."""
        self.database.run("DELETE FROM ticks WHERE time < ?", before.timestamp())
