"""Firing until nothing is ready, with each worker refilled the moment it is free."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from sprint.firing.context import Controls
from sprint.planning.plan import Idle
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.triggers.fire import fire_item

_POLL = 1.0


@dataclass
class Pool:
    project: Project
    controls: Controls
    # Whether to keep waiting in this idle state, when none of our firings is running.
    waits: Callable[[Idle], bool] = lambda idle: False
    is_over: Callable[[], bool] = lambda: False
    ended: list[FiringRecord] = field(default_factory=list)
    _changed: threading.Condition = field(default_factory=threading.Condition)
    _firing: int = 0
    _over: bool = False
    _idle: Idle | None = None

    def run(self, workers: int) -> Idle | None:
        """Returns why nothing more was ready, or None if the pool was closed before that."""
        with ThreadPoolExecutor(workers, "worker") as threads:
            for worker in [threads.submit(self._work) for _ in range(workers)]:
                worker.result()
        return self._idle

    def _work(self) -> None:
        try:
            while not (self._over or self.controls.closing.is_set() or self.is_over()):
                self._fire_once()
        finally:
            with self._changed:
                self._over = True
                self._changed.notify_all()

    def _fire_once(self) -> None:
        with self._changed:
            seen = len(self.ended)
            self._firing += 1
        result = fire_item(self.project, self.controls)
        with self._changed:
            self._firing -= 1
            if isinstance(result, FiringRecord):
                self.ended.append(result)
                self._changed.notify_all()
            elif len(self.ended) != seen or self._over:
                return  # another firing ended meanwhile, so this answer may be stale
            elif self._firing:
                self._changed.wait(_POLL)
            elif self.waits(result):
                self.controls.on_wait(result)
                self._changed.wait(_POLL)
            else:
                self._idle, self._over = result, True
