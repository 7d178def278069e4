"""What a call from the scheduler does around its firings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from sprint.firing.context import Controls
from sprint.firing.lifecycle import fire
from sprint.planning.readiness import Idle, is_disabled
from sprint.schedule import entries, expression
from sprint.schedule.foreground import Embedded
from sprint.schedule.protocol import TICK_VARIABLE
from sprint.store.project import Project
from sprint.store.records import Schedule, Tick
from sprint.system.errors import SprintError
from sprint.triggers import scheduler_sync
from sprint.triggers.run import Pool

ON_TIME = timedelta(minutes=2)


def begin(root: Path, part: str) -> Project | None:
    """The sprint to fire, if any. Where it is gone, its entries go instead."""
    if is_disabled():
        return None
    project = Project.find(root) if (root / ".git").exists() else None
    if not (project and project.has_state):
        entries.apply(entries.changes(root, [], None))
        return None
    os.environ.update(project.state.standing().env)
    if entries.job_id(project.home) != entries.job_id(root):  # set up again in another worktree
        scheduler_sync.sync(project)
        entries.apply(entries.changes(root, [], None))
    is_late = _is_late(os.environ.pop(TICK_VARIABLE, ""), project.clock())
    if Embedded(project.directory).is_running() or (is_late and part != scheduler_sync.SWEEP):
        return None
    return project


@contextmanager
def errors_to_inbox(project: Project) -> Iterator[None]:
    """Nobody reads what a scheduled firing prints, so its errors are announced, once each."""
    try:
        yield
    except Exception as error:
        text = str(error) if isinstance(error, SprintError | OSError) else f"a bug: {error!r}"
        with project.state.changing() as standing:
            project.announce_change(standing, "error", text)
        raise


def fire_backlog(project: Project, controls: Controls) -> None:
    with project.lock():
        schedule = project.state.standing().schedule
        if not schedule or (reason := scheduler_sync.why_over(project, schedule)):
            scheduler_sync.stop(project, reason if schedule else "")
            return
    fire_on(project, controls, schedule)


def fire_on(project: Project, controls: Controls, schedule: Schedule) -> None:
    """One tick of the backlog."""
    was_stored = project.state.standing().schedule is not None

    def is_over() -> bool:
        is_stopped = was_stored and project.state.standing().schedule is None
        return is_stopped or bool(scheduler_sync.why_over(project, schedule))

    _note(project, schedule)
    if schedule.drain:
        Pool(project, controls, is_over=is_over).run(project.settings(project.branch()).workers)
        return
    result = fire(project, replace(controls, schedule=schedule.expression))
    if isinstance(result, Idle) and result.skipped_for:
        _note(project, schedule, *result.skipped_for)


def _note(project: Project, schedule: Schedule, *skipped_for: int) -> None:
    project.state.save_tick(
        Tick(project.clock(), schedule.expression, schedule.since, list(skipped_for))
    )


def _is_late(text: str, now: datetime) -> bool:
    return bool(text) and next(expression.parse(text).after(now - ON_TIME)) > now
