"""Numbered workers. Each has a lock, and while a firing has that worker, a claim."""

import threading
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from sprint.backlog.model import Key
from sprint.store.records import FiringRecord, TaskKind, kind_from_loop
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import descendants, files
from sprint.system.debug import ignoring
from sprint.system.locks import FileLock

# The suffixes of the files beside a claim.
_CHILD, _ACTIVITY, _STOP, _DISK_FULL = ".child", ".activity", ".stop", ".excused"


class Claim(Struct):
    worker: int
    firing: int
    item: str
    key: Key
    marker: str
    workspace: str = field(name="worktree")
    alone: bool = False  # no other item may start while it runs
    loop: str = ""
    locks: tuple[str, ...] = ()
    parent: str = ""  # its place in the merge queue: the commit it built on,
    candidate: str = ""  # and the commit it wants to land
    kind: TaskKind = TaskKind.UNSTORED
    sprint: str = ""  # its key

    def __post_init__(self) -> None:
        self.kind = self.kind or kind_from_loop(self.loop)

    @classmethod
    def of(cls, record: FiringRecord, key: Key, workspace: Path) -> "Claim":
        """A claim for this firing, with a new marker for its processes."""
        marker = descendants.new_marker()
        claim = cls(record.worker, record.id, record.item, key, marker, str(workspace))
        return replace(claim, loop=record.loop, kind=record.kind, sprint=record.sprint)


class Worker:
    claim: Claim

    def __init__(self, repo: Repository, number: int) -> None:
        self.number = number
        self._file = repo.directory / "claims" / f"{number}.json"
        self._repo = repo
        # Never deleted: a second holder could lock a new file of the same name.
        self._lock = FileLock(repo.directory / "locks" / f"worker-{number}")

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def take(self) -> bool:
        self._repo.assert_locked()
        return self._lock.take()

    def is_taken(self) -> bool:
        with self:
            return not self.take()

    def read(self) -> Claim | None:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=Claim)
        except FileNotFoundError:
            return None
        except ValueError:
            return self._rebuilt_claim()

    def _rebuilt_claim(self) -> Claim | None:
        """Replace a damaged claim from its firing's record, so that recovery keeps the work."""
        repo = self._repo
        for record in reversed(repo.state.running_firings()):
            if record.worker == self.number and not repo.is_foreign(record):
                slot = repo.pool / f"loop-{record.loop}"
                if not slot.with_suffix(".json").exists():
                    slot = repo.pool / f"worker-{self.number}"
                return Claim.of(record, Key(record.item_id, record.item_id), slot)
        return None

    def write(self, claim: Claim) -> None:
        self._file.parent.mkdir(exist_ok=True)
        files.write_atomically(self._file, msgspec.json.encode(claim))
        self.claim = claim
        self._wake_waiters()

    def release(self) -> None:
        for suffix in (_CHILD, _ACTIVITY, _STOP, _DISK_FULL, self._file.suffix):
            self._file.with_suffix(suffix).unlink(missing_ok=True)
        self._lock.release()
        self._wake_waiters()

    def next_change(self) -> threading.Event:
        """Set when this process next changes the claim. Get it before reading the claim."""
        return self._repo.claim_changes.setdefault(self.number, threading.Event())

    def _wake_waiters(self) -> None:
        if change := self._repo.claim_changes.pop(self.number, None):
            change.set()

    def note_child(self, pid: int) -> None:
        """Let recovery find this child even if it clears its environment."""
        descendants.note(self._file.with_suffix(_CHILD), pid)

    def living_child(self) -> int | None:
        return descendants.noted(self._file.with_suffix(_CHILD))

    def note_activity(self, activity: str) -> None:
        with ignoring("the activity is only for display", OSError):
            self._file.with_suffix(_ACTIVITY).write_text(activity, "utf-8", "replace")

    def activity(self) -> str:
        with ignoring("no activity was recorded yet", FileNotFoundError):
            return self._file.with_suffix(_ACTIVITY).read_text("utf-8", "replace")
        return ""

    def ask_to_stop(self) -> None:
        self._file.with_suffix(_STOP).touch()

    @property
    def must_stop(self) -> bool:
        return self._file.with_suffix(_STOP).exists()

    def mark_disk_full(self) -> None:
        """Tell recovery that this was no crash. An empty file fits on a full disk."""
        with ignoring("recovery will then count it as a crash", OSError):
            self._file.with_suffix(_DISK_FULL).touch()

    @property
    def met_full_disk(self) -> bool:
        return self._file.with_suffix(_DISK_FULL).exists()


def claimed(repo: Repository) -> Iterator[Worker]:
    """The workers that have a claim, whether or not its firing still lives."""
    for file in sorted(Path(repo.directory, "claims").glob("[0-9]*.json")):
        worker = Worker(repo, int(file.stem))
        if claim := worker.read():
            worker.claim = claim
            yield worker


def live_claims(repo: Repository) -> list[Claim]:
    with repo.lock():
        return [worker.claim for worker in claimed(repo) if worker.is_taken()]


def own_claims(sprint: StoredSprint) -> list[Claim]:
    """The live claims of one sprint."""
    return [claim for claim in live_claims(sprint.repo) if claim.sprint == sprint.key]


def take_free_worker(repo: Repository) -> Worker:
    workers = (Worker(repo, number) for number in count(1))
    return next(worker for worker in workers if not worker.read() and worker.take())
