"""A repository's records in the database: firings, loops, watchers and the inbox."""

from collections.abc import Iterable
from pathlib import Path

from sprint.store import sections
from sprint.store.database import Database, to_json
from sprint.store.firing_queries import FiringQueries
from sprint.store.job_records import Loop, Watcher
from sprint.store.records import FiringRecord, ItemRecord, Message


class RepositoryRecords(FiringQueries):
    """What a repository remembers for all its sprints. Git history is complete without it."""

    def __init__(self, directory: Path) -> None:
        super().__init__(database := Database(directory), None)
        self.transaction = database.transaction
        self.setup = sections.SetupSection(database, sections.Setup)
        self.named = sections.NamedSprintsSection(database, sections.NamedSprints)
        self.usage = sections.UsageSection(database, sections.Usage)
        self.scheduling = sections.SchedulingSection(database, sections.Scheduling)
        self.remote = sections.RemoteSection(database, sections.Remote)
        self.notifications = sections.NotificationsSection(database, sections.Notifications)
        self.shared_values = sections.SharedValues(database, dict)

    def save_firing(self, firing: FiringRecord) -> None:
        row = (firing.id, firing.item_id, firing.started.timestamp(), to_json(firing))
        self.database.run("REPLACE INTO firings VALUES (?, ?, ?, ?)", *row)

    def firing(self, firing_id: int) -> FiringRecord | None:
        if not 0 <= firing_id < 2**63:  # SQLite has no such number
            return None
        return self.database.load_one(FiringRecord, "firings WHERE id = ?", firing_id)

    def forget_firings(self, ids: Iterable[int]) -> None:
        self.database.delete("firings", *ids)

    def all_items(self) -> dict[str, ItemRecord]:
        """Those of every sprint, by their IDs with the sprint's prefix."""
        return self.database.load_by_id(ItemRecord, "items")

    def loops(self) -> list[Loop]:
        return sorted(self.database.load(Loop, "loops"), key=lambda loop: (loop.since, loop.id))

    def save_loop(self, loop: Loop) -> None:
        self.database.run("REPLACE INTO loops VALUES (?, ?)", loop.id, to_json(loop))

    def delete_loop(self, loop_id: str) -> None:
        self.database.delete("loops", loop_id)

    def watchers(self) -> list[Watcher]:
        watchers = self.database.load(Watcher, "watchers")
        return sorted(watchers, key=lambda watcher: (watcher.since, watcher.id))

    def watcher(self, watcher_id: str) -> Watcher | None:
        return self.database.load_one(Watcher, "watchers WHERE id = ?", watcher_id)

    def save_watcher(self, watcher: Watcher) -> None:
        self.database.run("REPLACE INTO watchers VALUES (?, ?)", watcher.id, to_json(watcher))

    def delete_watcher(self, watcher_id: str) -> None:
        self.database.delete("watchers", watcher_id)

    def post(self, message: Message) -> None:
        self.database.run("INSERT INTO inbox (data) VALUES (?)", to_json(message))

    def retract(self, message: Message) -> None:
        for number, stored in self.messages_after(0).items():
            if (stored.time, stored.text) == (message.time, message.text):
                self.database.delete("inbox", number)

    def messages(self, *, mark_read: bool = False) -> list[Message]:
        with self.transaction():
            messages = self.database.load(Message, "inbox ORDER BY id")
            if mark_read:
                self.database.run("UPDATE inbox SET data = json_set(data, '$.read', json('true'))")
        return messages

    def forget_messages(self, numbers: Iterable[int]) -> None:
        self.database.delete("inbox", *numbers)

    def has_message(self, text: str) -> bool:
        query = "SELECT 1 FROM inbox WHERE json_extract(data, '$.text') = ?"
        return bool(self.database.run(query, text))

    def last_message(self) -> int:
        return int(self.database.run("SELECT coalesce(max(id), 0) FROM inbox")[0][0])

    def messages_after(self, number: int) -> dict[int, Message]:
        return self.database.load_by_id(Message, "inbox WHERE id > ? ORDER BY id", number)

    def shared(self) -> tuple[str, bytes]:
        """The commit and the content of the remote's state, as last seen."""
        return next(iter(self.database.run("SELECT commit_id, data FROM shared")), ("", b""))

    def save_shared(self, commit: str, data: bytes) -> None:
        self.database.run("REPLACE INTO shared VALUES (1, ?, ?)", commit, data)
