"""Handle a scheduled run for the backlog, a loop or the sweep."""

from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from sprint.firing.context import Controls
from sprint.planning import schedule_end
from sprint.planning.assignment import Idle
from sprint.schedule import entries, expression
from sprint.schedule.foreground import Foreground
from sprint.schedule.protocol import ON_TIME
from sprint.store import known_projects
from sprint.store.records import Schedule, ScheduledRun
from sprint.store.stored_sprint import StoredSprint
from sprint.triggers import scheduler_sync
from sprint.triggers.fire import fire_and_finish, fire_loop
from sprint.triggers.run import Pool

_UNTIL_NEXT_SWEEP = timedelta(seconds=59)


def find_sprint(root: Path) -> StoredSprint | None:
    """The sprint that an entry names. If that is gone, its entries are removed."""
    sprint = StoredSprint.find(root) if (root / ".git").exists() else None
    if sprint and sprint.repo.has_state:
        return sprint
    _remove_entries(root)
    return None


def should_run(sprint: StoredSprint, root: Path, part: str, expected_at: str) -> bool:
    """Whether to go ahead: the run is not late, and `sprint serve` is not running.

    `expected_at` is the cron expression. Only schedulers that make up for missed runs pass it.
    """
    if entries.job_id(sprint.repo.home) != entries.job_id(root):  # set up again in another worktree
        scheduler_sync.sync(sprint)
        _remove_entries(root)
    now, is_timed = sprint.clock(), expected_at and part != scheduler_sync.SWEEP
    is_late = is_timed and next(expression.parse(expected_at).after(now - ON_TIME)) > now
    return not (is_late or Foreground(sprint.repo.directory).is_running())


def dispatch(sprint: StoredSprint, controls: Controls, part: str) -> None:
    sprint = sprint.main
    if of_backlog := scheduler_sync.sprint_for(sprint, part):
        _run_stored_schedule(of_backlog, controls)
        return
    from sprint.loops import lifetime  # the backlog's run needs none of these
    from sprint.triggers import loop_sync
    from sprint.triggers.sweep import sweep

    with sprint.repo.lock():
        loops = {loop.id: loop for loop in lifetime.catch_up(sprint.repo)}
        if part not in scheduler_sync.expressions(sprint):
            loop_sync.plan_sweep(sprint.repo)
            scheduler_sync.sync(sprint)
            return
    if part == scheduler_sync.SWEEP:
        sweep(sprint, controls, lookahead=_UNTIL_NEXT_SWEEP)
    else:
        fire_loop(sprint, controls, loops[part], "schedule")


def run_backlog(sprint: StoredSprint, controls: Controls, schedule: Schedule) -> None:
    """Fire one item, or with `drain` all that are ready."""
    progress = sprint.state.progress
    was_stored = progress.get().schedule is not None

    def is_over() -> bool:
        is_stopped = was_stored and progress.get().schedule is None
        return is_stopped or bool(schedule_end.why_over(sprint, schedule))

    _record(sprint, schedule)
    if schedule.drain:
        workers = sprint.main.settings(sprint.main.branch()).workers
        Pool(sprint, controls, is_over=is_over).run(workers)
        return
    controls = replace(controls, schedule=schedule.expression)
    result = fire_and_finish(sprint, controls)
    if isinstance(result, Idle) and result.skipped_for:
        _record(sprint, schedule, *result.skipped_for)


def _run_stored_schedule(sprint: StoredSprint, controls: Controls) -> None:
    with sprint.repo.lock():
        schedule = sprint.state.progress.get().schedule
        if not schedule or (reason := schedule_end.why_over(sprint, schedule)):
            scheduler_sync.stop(sprint, reason if schedule else "")
            return
    run_backlog(sprint, controls, schedule)


def _remove_entries(root: Path) -> None:
    entries.apply(entries.changes(root, [], None))
    known_projects.mark(root, is_scheduled=False)


def _record(sprint: StoredSprint, schedule: Schedule, *skipped_for: int) -> None:
    run = ScheduledRun(sprint.clock(), schedule.expression, schedule.since, list(skipped_for))
    sprint.state.save_scheduled_run(run)
