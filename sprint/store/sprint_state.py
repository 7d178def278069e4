"""A sprint's records in the database: its progress, items, landings and scheduled runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from sprint.store.database import Database, to_json
from sprint.store.records import ItemRecord, ScheduledRun
from sprint.store.sections import Progress, ProgressSection


class SprintRecords:
    def __init__(self, database: Database) -> None:
        self._db = database
        self.transaction = database.transaction
        self.progress = ProgressSection(database, Progress)

    def item(self, item_id: str) -> ItemRecord:
        return self._db.load_one(ItemRecord, "items WHERE id = ?", item_id) or ItemRecord()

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
        return self._db.load_by_id(ItemRecord, f"items {where}")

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

    def save_scheduled_run(self, tick: ScheduledRun) -> None:
        self._db.run("INSERT INTO ticks VALUES (?, ?)", tick.time.timestamp(), to_json(tick))

    def scheduled_runs(self) -> list[ScheduledRun]:
        return self._db.load(ScheduledRun, "ticks ORDER BY time")

    def forget_scheduled_runs(self, before: datetime) -> None:
        self._db.run("DELETE FROM ticks WHERE time < ?", before.timestamp())

    def item_ids(self) -> set[str]:
        return {item_id for (item_id,) in self._db.run("SELECT id FROM items")}
