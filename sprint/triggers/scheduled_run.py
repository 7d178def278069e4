"""Handle a scheduled run for the backlog, a loop or the sweep."""

import dataclasses
from datetime import datetime, timedelta
from pathlib import Path

from sprint.firing.context import Controls
from sprint.planning import schedule_end
from sprint.planning.assignment import Idle
from sprint.schedule import entries, expression
from sprint.schedule.foreground import Foreground
from sprint.schedule.protocol import ON_TIME
from sprint.store import known_projects
from sprint.store.project import Project
from sprint.store.records import Schedule, ScheduledRun
from sprint.triggers import scheduler_sync
from sprint.triggers.fire import fire_item, fire_loop
from sprint.triggers.run import Pool

_UNTIL_NEXT_SWEEP = timedelta(seconds=59)


def find_project(root: Path) -> Project | None:
    """The sprint that an entry names. If that is gone, its entries are removed."""
    project = Project.find(root) if (root / ".git").exists() else None
    if project and project.has_state:
        return project
    _remove_entries(root)
    return None


def should_run(project: Project, root: Path, part: str, expected_at: str) -> bool:
    """Whether to go ahead: the run is not late, and `sprint serve` is not running.

    `expected_at` is the cron expression. Only schedulers that make up for missed runs pass it.
    """
    if entries.job_id(project.home) != entries.job_id(root):  # set up again in another worktree
        scheduler_sync.sync(project)
        _remove_entries(root)
    is_late = part != scheduler_sync.SWEEP and _is_late(expected_at, project.clock())
    return not (is_late or Foreground(project.directory).is_running())


def dispatch(project: Project, controls: Controls, part: str) -> None:
    if part == scheduler_sync.BACKLOG:
        _run_stored_schedule(project, controls)
        return
    from sprint.loops import lifetime  # the backlog's run needs none of these
    from sprint.triggers import loop_sync
    from sprint.triggers.sweep import sweep

    with project.lock():
        loops = {loop.id: loop for loop in lifetime.catch_up(project)}
        if part not in scheduler_sync.expressions(project):
            loop_sync.plan_sweep(project)
            scheduler_sync.sync(project)
            return
    if part == scheduler_sync.SWEEP:
        sweep(project, controls, lookahead=_UNTIL_NEXT_SWEEP)
    else:
        fire_loop(project, controls, loops[part], "schedule")


def run_backlog(project: Project, controls: Controls, schedule: Schedule) -> None:
    """Fire one item, or with `drain` all that are ready."""
    scheduling = project.state.scheduling
    was_stored = scheduling.get().schedule is not None

    def is_over() -> bool:
        is_stopped = was_stored and scheduling.get().schedule is None
        return is_stopped or bool(schedule_end.why_over(project, schedule))

    _record(project, schedule)
    if schedule.drain:
        Pool(project, controls, is_over=is_over).run(project.settings(project.branch()).workers)
        return
    result = fire_item(project, dataclasses.replace(controls, schedule=schedule.expression))
    if isinstance(result, Idle) and result.skipped_for:
        _record(project, schedule, *result.skipped_for)


def _run_stored_schedule(project: Project, controls: Controls) -> None:
    with project.lock():
        schedule = project.state.scheduling.get().schedule
        if not schedule or (reason := schedule_end.why_over(project, schedule)):
            scheduler_sync.stop(project, reason if schedule else "")
            return
    run_backlog(project, controls, schedule)


def _remove_entries(root: Path) -> None:
    entries.apply(entries.changes(root, [], None))
    known_projects.mark(root, is_scheduled=False)


def _record(project: Project, schedule: Schedule, *skipped_for: int) -> None:
    run = ScheduledRun(project.clock(), schedule.expression, schedule.since, list(skipped_for))
    project.state.save_scheduled_run(run)


def _is_late(text: str, now: datetime) -> bool:
    return bool(text) and next(expression.parse(text).after(now - ON_TIME)) > now
