import click

from sprint.branch.view import read_view_if_any
from sprint.cli import output
from sprint.cli.commands.start import chosen_expression, cron_option, every_option
from sprint.cli.common import INTERRUPTED, open_project
from sprint.cli.progress import Progress
from sprint.loops import registry
from sprint.planning import schedule_end
from sprint.planning.actions import refuse_inside_firing
from sprint.planning.next_step import update_and_plan
from sprint.planning.plan import Idle
from sprint.planning.readiness import DISABLED, is_disabled
from sprint.schedule.foreground import Foreground
from sprint.store.project import Project
from sprint.store.records import Schedule
from sprint.system.errors import SprintError
from sprint.system.text import count
from sprint.triggers import loop_sync, scheduler_sync
from sprint.triggers.serve import serve


@click.command("serve")
@every_option
@cron_option
def command(every: str | None, cron: str | None) -> int:
    """Run as a foreground scheduler, where there is no other.

    It builds the backlog and fires loops and watchers, and exits when none is left. With an
    interval, given here or to `sprint start`, each scheduled run builds one item. Without one, it
    builds the items one after another.
    """
    refuse_inside_firing()
    if is_disabled():
        raise SprintError(f"{DISABLED}; unset it")
    project = open_project(or_personal=True)
    schedule = _schedule(project, every, cron)
    with Foreground(project.directory).running(), Progress() as progress:
        controls = progress.with_housekeeping(project)
        has_backlog = _prepare(project)
        progress.follow_inbox(project)
        serve(project, controls, schedule, has_backlog=has_backlog)
    if controls.closing.is_set():
        if any(change.job for change in scheduler_sync.drift(project)):
            output.warn("some loops or watchers now have no scheduler; run `sprint cron sync`")
        return INTERRUPTED
    if not has_backlog:
        return 0
    if not (is_clear := project.state.progress.get().all_clear):
        output.say(schedule_end.why_over(project, schedule))
    return int(not is_clear)


def _schedule(project: Project, every: str | None, cron: str | None) -> Schedule:
    if every or cron:
        return Schedule(chosen_expression(every, cron).text, project.clock())
    return project.state.scheduling.get().schedule or Schedule(
        "* * * * *", project.clock(), drain=True
    )


def _prepare(project: Project) -> bool:
    """Returns whether there is a backlog."""
    with project.lock():
        with project.state.transaction():
            registry.adopt_manifest(project)
            loop_sync.plan_sweep(project)
        upcoming = update_and_plan(project, view := read_view_if_any(project))
        scheduler_sync.sync_if_needed(project)
    loops = sum(loop.active for loop in project.state.loops())
    to_do = sum(item.unfinished for item in view.backlog.items)
    if to_do or scheduler_sync.expressions(project):
        output.say(f"Serving {count(to_do, 'item')} and {count(loops, 'loop')}. Ctrl-C ends it.")
    if isinstance(upcoming, Idle):
        output.say(output.state(upcoming.state, 10), upcoming.reason)
    return bool(view.documents)
