"""What a call from the scheduler does around its firing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sprint.errors import SprintError
from sprint.firing import timetable
from sprint.firing.plan import Idle
from sprint.project import Project
from sprint.records import FiringRecord, Schedule, Tick


def begin(root: Path) -> tuple[Project, Schedule] | None:
    """The sprint to fire. If it is gone or its schedule is over, the entry goes instead."""
    project = Project.find(root) if (root / ".git").exists() else None
    schedule = project.state.standing().schedule if project and project.has_state else None
    if not (project and schedule):
        timetable.scheduler().remove(timetable.job_id(root))
        return None
    os.environ.update(project.state.standing().env)
    if reason := timetable.why_over(project, schedule):
        timetable.stop(project, reason)
        return None
    return project, schedule


@contextmanager
def recorded(project: Project, schedule: Schedule) -> Iterator[None]:
    """Nobody reads what a scheduled firing prints, so its errors go to the inbox, once each."""
    project.state.save_tick(Tick(project.clock(), schedule.expression, schedule.since))
    try:
        yield
    except Exception as error:
        text = str(error) if isinstance(error, SprintError | OSError) else f"a bug: {error!r}"
        with project.state.changing() as standing:
            project.announce_change(standing, "error", text)
        raise


def note_skip(project: Project, schedule: Schedule, result: FiringRecord | Idle) -> None:
    if isinstance(result, Idle) and result.skipped_for:
        tick = Tick(project.clock(), schedule.expression, schedule.since, list(result.skipped_for))
        project.state.save_tick(tick)
