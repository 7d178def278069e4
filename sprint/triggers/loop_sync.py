"""Keeping the scheduler up to date with loops and watchers as they come and go."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from sprint.loops import lifetime, self_schedule, timing
from sprint.notify.channels import DESKTOP
from sprint.remote import sharing
from sprint.schedule import expression
from sprint.store.project import Project
from sprint.system.clock import seconds
from sprint.triggers import scheduler_sync


@contextmanager
def editing(project: Project) -> Iterator[None]:
    """For a person's change, which the scheduler gets at once."""
    with scheduler_sync.editing(project):
        yield
        plan_sweep(project)


def tidy(project: Project) -> None:
    """After a firing or a check: the scheduler hears of what has ended or been asked for."""
    self_schedule.grant(project)
    with project.lock():
        plan_sweep(project)
        if project.state.standing().unsynced:
            scheduler_sync.sync(project)
        sharing.publish(project)


def plan_sweep(project: Project) -> None:
    loops = [loop for loop in lifetime.catch_up(project) if loop.active]
    awake, watchers = [loop for loop in loops if not loop.paused], project.state.watchers()
    # An agent may ask for any minute, and rewriting the entry each time would be worse.
    cadences = ["1m" for loop in awake if loop.spec.is_self_paced]
    cadences += [each.spec.cadence for each in watchers if seconds(each.spec.cadence) < 15 * 60]
    minutes = [minute for each in cadences for minute in expression.every(each)[0].fields[0]]
    dates = [loop.due for loop in awake if loop.due and not loop.cron]
    dates += [datetime.fromisoformat(each.spec.date) for each in watchers if each.spec.date]
    is_needed = watchers or any(not x.cron or x.due or x.spec.missed == "run" for x in loops)
    with project.state.changing() as standing:
        must_resend = standing.program and set(standing.undelivered) - {DESKTOP}
        sweep = timing.sweep_expression(minutes, dates, project.clock())
        sweep = sweep if is_needed or must_resend else ""
        standing.sweep, standing.unsynced = sweep, standing.unsynced or sweep != standing.sweep
