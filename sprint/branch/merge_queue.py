"""The merge queue. The claims record it: each names its commit and the one under that."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from sprint.store.claims import Worker, own_claims
from sprint.store.repository import Repository
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.system.locks import FileLock

# In seconds. A firing of this process wakes the one behind it; another process cannot.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25
_LIFE_CHECK = 1.0


class Place:
    """A place at the end of the queue: on the last commit in it, or else on the branch's tip."""

    def __init__(
        self, sprint: StoredSprint, worker: Worker, branch: Branch, *, alone: bool
    ) -> None:
        self._sprint, self._worker, self._branch = sprint, worker, branch
        self._ahead: Worker | None = None
        self.base = branch.tip
        by_parent = {claim.parent: claim for claim in own_claims(sprint) if claim.candidate}
        while not alone and (claim := by_parent.pop(self.base, None)):
            self.base, self._ahead = claim.candidate, Worker(sprint.repo, claim.worker)
        self._landed = None if self._ahead else True
        self._seen_alive = time.monotonic()

    def offer(self, commit: str) -> None:
        """Let the next firing build on this commit."""
        self._worker.write(replace(self._worker.claim, parent=self.base, candidate=commit))

    def leave(self) -> None:
        if self._worker.claim.candidate:
            self._worker.write(replace(self._worker.claim, parent="", candidate=""))

    def base_landed(self) -> bool | None:
        """Whether the commit under ours has landed or dropped out; None while it is queued."""
        if self._landed is None and not self._is_queued():
            self._landed = self._sprint.git.contains(self._branch.ref, self.base)
        return self._landed

    def wait(self, check_stop: Callable[[], None]) -> bool:
        pause = _FIRST_PAUSE
        while self._ahead:
            change = self._ahead.next_change()
            if (landed := self.base_landed()) is not None:
                return landed
            check_stop()
            change.wait(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
        return True

    def _is_queued(self) -> bool:
        claim = self._ahead.read() if self._ahead else None
        if not (self._ahead and claim and claim.candidate == self.base):
            return False
        if time.monotonic() - self._seen_alive < _LIFE_CHECK:
            return True
        self._seen_alive = time.monotonic()
        with self._sprint.repo.lock():
            return self._ahead.is_taken()


@contextmanager
def turn_to_join(repo: Repository, check_stop: Callable[[], None]) -> Iterator[None]:
    """One firing at a time takes a place and builds its commit, since the next builds on that."""
    lock = FileLock(repo.directory / "locks" / "queue")
    check_stop()
    while not repo.queue_mutex.acquire(timeout=_LONGEST_PAUSE):
        check_stop()
    try:
        while not lock.take(_LONGEST_PAUSE):
            check_stop()
        with lock:
            yield
    finally:
        repo.queue_mutex.release()
