"""Firing until nothing is ready, with each worker refilled the moment it is free."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from sprint.firing.context import Controls
from sprint.planning.assignment import Idle
from sprint.store.records import FiringRecord
from sprint.store.stored_sprint import StoredSprint
from sprint.triggers.fire import fire_item

_POLL = 1.0


class Pool(Struct):
    """One free worker at a time looks for an item. The others block until it has claimed one."""

    sprint: StoredSprint
    controls: Controls
    # Whether to keep waiting in this idle state, when none of our firings is running.
    waits: Callable[[Idle], bool] = lambda idle: False
    is_over: Callable[[], bool] = lambda: False
    ended: list[FiringRecord] = []
    _changed: threading.Condition = field(default_factory=threading.Condition)
    _turn: threading.Lock = field(default_factory=threading.Lock)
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
            while self._fire_next():
                pass
        finally:
            with self._changed:
                self._over = True
                self._changed.notify_all()

    def _fire_next(self) -> bool:
        """False once the pool is over."""
        with ExitStack() as turn:
            turn.enter_context(self._turn)
            controls = replace(self.controls, on_claim=partial(self._pass_on, turn))
            while not (self._over or self.controls.closing.is_set() or self.is_over()):
                seen = len(self.ended)
                result = fire_item(self.sprint, controls)
                with self._changed:
                    if isinstance(result, FiringRecord):
                        self._firing -= 1
                        self.ended.append(result)
                        self._changed.notify_all()
                        return True
                    if len(self.ended) == seen and not self._over:  # or the answer may be stale
                        self._wait_or_end(result)
        return False

    def _pass_on(self, turn: ExitStack) -> None:
        with self._changed:
            self._firing += 1
        turn.close()

    def _wait_or_end(self, idle: Idle) -> None:
        if self._firing:
            self._changed.wait(_POLL)
        elif self.waits(idle):
            self.controls.on_wait(idle)
            self._changed.wait(_POLL)
        else:
            self._idle, self._over = idle, True
