import click

from sprint.cli import output
from sprint.cli.common import INTERRUPTED, open_project, refuse_inside_firing
from sprint.cli.progress import Progress
from sprint.cli.start import chosen_expression, cron_option, every_option
from sprint.errors import SprintError
from sprint.firing import timetable
from sprint.firing.plan import DISABLED, Idle, is_disabled
from sprint.firing.stock import take_stock
from sprint.firing.view import look
from sprint.loops import registry, upkeep
from sprint.loops.serve import serve
from sprint.project import Project
from sprint.records import Schedule
from sprint.schedule.embedded import Embedded
from sprint.text import count


@click.command("serve")
@every_option
@cron_option
def command(every: str | None, cron: str | None) -> int:
    """Be the scheduler, in the foreground, where there is none.

    It builds the backlog and fires loops and watchers, and exits when none is left. With an
    interval, here or from `sprint start`, a tick builds one item; otherwise it does not wait.
    """
    refuse_inside_firing()
    if is_disabled():
        raise SprintError(f"{DISABLED}; unset it")
    project = open_project()
    schedule = _schedule(project, every, cron)
    with Embedded(project.directory).running(), Progress() as progress:
        controls = progress.controls(project)
        _take_up(project)
        progress.follow_inbox(project)
        serve(project, controls, schedule)
    if controls.closing.is_set():
        if any(change.job for change in timetable.drift(project)):
            output.warn("some loops or watchers now have no scheduler; run `sprint cron sync`")
        return INTERRUPTED
    if not (is_clear := project.state.standing().all_clear):
        output.say(timetable.why_over(project, schedule))
    return int(not is_clear)


def _schedule(project: Project, every: str | None, cron: str | None) -> Schedule:
    if every or cron:
        return Schedule(chosen_expression(every, cron).text, project.clock())
    return project.state.standing().schedule or Schedule("* * * * *", project.clock(), drain=True)


def _take_up(project: Project) -> None:
    with project.lock():
        with project.state.transaction():
            registry.adopt_manifest(project)
            upkeep.plan_sweep(project)
        upcoming = take_stock(project, view := look(project))
    loops = sum(loop.active for loop in project.state.loops())
    to_do = sum(item.unfinished for item in view.backlog.items)
    if to_do or timetable.expressions(project):
        output.say(f"Serving {count(to_do, 'item')} and {count(loops, 'loop')}. Ctrl-C ends it.")
    if isinstance(upcoming, Idle):
        output.say(output.state(upcoming.state, 10), upcoming.reason)
