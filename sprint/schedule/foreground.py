"""`sprint serve`, which reads its jobs from the state. Nothing is installed for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sprint.schedule.protocol import Entry, Job, Scheduler
from sprint.system.errors import SprintError
from sprint.system.locks import FileLock


class Foreground(Scheduler):
    name = "serve"

    def __init__(self, directory: Path) -> None:
        self._lock_file = directory / "locks" / "serve"

    def render(self, job: Job) -> str:
        return ""

    def installed(self) -> list[Entry]:
        return []

    def change(self, install: list[Job], remove: list[str]) -> None:
        """Do nothing: `sprint serve` reads changes from the state within a second."""

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def trouble(self) -> str:
        return "" if self.is_running() else "nothing fires until you run `sprint serve`"

    def is_running(self) -> bool:
        if not self._lock_file.exists():
            return False
        lock = FileLock(self._lock_file)
        is_free = lock.take(wait=0.1)  # another probe holds it only briefly
        lock.release()
        return not is_free

    @contextmanager
    def running(self) -> Iterator[None]:
        if not (lock := FileLock(self._lock_file)).take(wait=1):
            raise SprintError(
                "`sprint serve` is running here already; it builds every sprint that "
                "`sprint start` schedules"
            )
        with lock:
            yield
