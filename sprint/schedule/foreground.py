"""`sprint serve`, which reads its jobs from the state. Nothing is installed for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sprint.schedule.protocol import Entry, Job
from sprint.system.errors import SprintError


class Foreground:
    name = "serve"

    def __init__(self, directory: Path) -> None:
        self._lock_file = directory / "locks" / "serve"

    def render(self, job: Job) -> str:
        return ""

    def installed(self) -> list[Entry]:
        return []

    def change(self, install: list[Job], remove: list[str]) -> None:
        """Do nothing: `sprint serve` reads changes from the state within a second."""

    def programs(self) -> list[str]:
        return []

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def cautions(self, root: Path) -> list[str]:
        return []

    def trouble(self) -> str:
        return "" if self.is_running() else "nothing fires until you run `sprint serve`"

    def is_running(self) -> bool:
        if not self._lock_file.exists():
            return False
        try:
            with FileLock(self._lock_file, timeout=0.1, poll_interval=0.01):  # probes are brief
                return False
        except Timeout:
            return True

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            held = FileLock(self._lock_file).acquire(timeout=1)
        except Timeout:
            raise SprintError("`sprint serve` is running here already; one is enough") from None
        with held:
            yield
