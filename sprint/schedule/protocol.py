"""The interface that every scheduler implements."""

import os
import pwd
import shutil
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from sprint.system import process
from sprint.system.errors import SchedulerError

# Set to the job's expression by schedulers that make up for runs missed while the machine slept.
TICK_VARIABLE = "SPRINT_TICK"

ON_TIME = timedelta(minutes=2)  # a run that starts later than this counts as missed

_TIMEOUT = 60


class Job(Struct, frozen=True):
    id: str
    expression: str
    argv: tuple[str, ...]  # begins with an absolute path
    env: dict[str, str]  # never a secret

    @property
    def words(self) -> list[str]:
        return ["/usr/bin/env", *(f"{name}={v}" for name, v in self.env.items()), *self.argv]

    @property
    def detached(self) -> list[str]:
        """The command, started in the background.

        As under cron, runs can then overlap, and a running job survives the removal of its entry.
        """
        late = f"{TICK_VARIABLE}={self.expression}"
        return ["/bin/sh", "-c", '"$@" &', "sh", self.words[0], late, *self.words[1:]]


class Entry(Struct, frozen=True):
    """A job as it is installed in a scheduler."""

    id: str
    text: str
    words: Sequence[str]


class Scheduler(Protocol):
    name: str
    program: str = ""  # through which its entries are changed

    def render(self, job: Job) -> str:
        """The entry's text. Refuses a job that would not fire exactly as under cron."""

    def installed(self) -> list[Entry]:
        """Sprint's entries, for every repository of this user."""

    def change(self, install: list[Job], remove: list[str]) -> None:
        """Add or replace these jobs, and remove those IDs. Nothing else changes."""

    def programs(self) -> list[str]:
        """What a job needs on its PATH in order to remove itself."""
        return [self.program] if self.program else []

    def environment(self) -> dict[str, str]:
        """The minimal environment that jobs start in."""

    def trouble(self) -> str:
        """Why an installed job would not fire, if there is a reason."""

    def cautions(self, root: Path) -> list[str]:
        """What may stop this repository's jobs, and cannot be tried beforehand."""
        return []


def bare_environment(path: str) -> dict[str, str]:
    user = pwd.getpwuid(os.getuid()).pw_name
    return {"HOME": str(Path.home()), "LOGNAME": user, "SHELL": "/bin/sh", "PATH": path}


def call(
    program: str, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> tuple[process.Exit, str, str]:
    """Run a scheduler's own program."""
    found = shutil.which(program)
    if not found:
        raise SchedulerError(
            f"`{program}` is not on PATH; install it, or choose another `scheduler`"
        )
    environment = {**os.environ, "LC_ALL": "C", **(env or {})}
    command = process.Command([found, *arguments], Path("/"), environment, stdin)
    return process.capture(command, _TIMEOUT)


def require_plain(job: Job, scheduler: str) -> None:
    if bad := next((word for word in job.words if not word.isprintable()), None):
        raise SchedulerError(
            f"{scheduler} cannot run a path that is not plain text: rename {bad!r}"
        )
