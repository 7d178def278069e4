"""A scheduler's call, sent to the part of the repository that it is for."""

from datetime import timedelta

from sprint.firing import tick, timetable
from sprint.firing.context import Controls
from sprint.loops import ledger, runner, upkeep
from sprint.loops.sweep import sweep
from sprint.project import Project

_UNTIL_NEXT_SWEEP = timedelta(seconds=59)


def dispatch(project: Project, controls: Controls, part: str) -> None:
    if part == timetable.BACKLOG:
        tick.fire_backlog(project, controls)
        return
    with project.lock():
        loops = {loop.id: loop for loop in ledger.catch_up(project)}
        if part not in timetable.expressions(project):
            upkeep.plan_sweep(project)
            timetable.sync(project)
            return
    if part == timetable.SWEEP:
        sweep(project, controls, patience=_UNTIL_NEXT_SWEEP)
    else:
        runner.fire(project, controls, loops[part], "tick")
