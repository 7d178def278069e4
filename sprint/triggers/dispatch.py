"""A scheduler's call, sent to the part of the repository that it is for."""

from datetime import timedelta

from sprint.firing.context import Controls
from sprint.loops import choose, lifetime
from sprint.store.project import Project
from sprint.triggers import loop_sync, scheduler_sync, tick
from sprint.triggers.sweep import sweep

_UNTIL_NEXT_SWEEP = timedelta(seconds=59)


def dispatch(project: Project, controls: Controls, part: str) -> None:
    if part == scheduler_sync.BACKLOG:
        tick.fire_backlog(project, controls)
        return
    with project.lock():
        loops = {loop.id: loop for loop in lifetime.catch_up(project)}
        if part not in scheduler_sync.expressions(project):
            loop_sync.plan_sweep(project)
            scheduler_sync.sync(project)
            return
    if part == scheduler_sync.SWEEP:
        sweep(project, controls, patience=_UNTIL_NEXT_SWEEP)
    else:
        choose.fire(project, controls, loops[part], "tick")
