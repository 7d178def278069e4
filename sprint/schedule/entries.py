"""Bringing one repository's entries in line with the jobs that it should have."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from sprint.schedule import choice
from sprint.schedule.protocol import Job, Scheduler
from sprint.system.debug import ignoring
from sprint.system.errors import SchedulerError
from sprint.system.text import digest


class Change(Struct, frozen=True):
    scheduler: Scheduler
    id: str
    before: list[str]  # more than one where an entry is there twice
    job: Job | None

    @property
    def after(self) -> str:
        return self.scheduler.render(self.job) if self.job else ""


def job_id(root: Path, part: str = "") -> str:
    return digest(root)[:8] + (part and f"-{part}")


def changes(root: Path, jobs: list[Job], chosen: Scheduler | None) -> list[Change]:
    """The chosen scheduler gets exactly these jobs, and the others lose all of theirs."""
    found = list(_differences(root, jobs, chosen)) if chosen else []
    for other in choice.of_the_system():
        if not chosen or other.name != chosen.name:
            with ignoring("this user may not be allowed to use it", SchedulerError):
                found += _differences(root, [], other)
    return found


def apply(wanted: list[Change]) -> None:
    for scheduler in dict.fromkeys(change.scheduler for change in wanted):
        own = [change for change in wanted if change.scheduler is scheduler]
        scheduler.change([c.job for c in own if c.job], [c.id for c in own if not c.job])


def _differences(root: Path, jobs: list[Job], scheduler: Scheduler) -> Iterator[Change]:
    installed: dict[str, list[str]] = {}
    for entry in scheduler.installed():
        if entry.id.partition("-")[0] == job_id(root):
            installed.setdefault(entry.id, []).append(entry.text)
    wanted = {job.id: job for job in jobs}
    for each in {**wanted, **installed}:
        change = Change(scheduler, each, installed.get(each, []), wanted.get(each))
        if change.before != ([change.after] if change.after else []):
            yield change
