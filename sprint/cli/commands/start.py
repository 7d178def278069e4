import os
from datetime import datetime
from itertools import islice

import click
from msgspec.structs import replace

from sprint import agents
from sprint.backlog.model import ItemState
from sprint.branch.view import View, read_view
from sprint.cli import output
from sprint.cli.commands.doctor import show
from sprint.cli.common import open_project
from sprint.cli.loop_options import say_if_rounded, warn_of_trouble
from sprint.doctor import trials
from sprint.doctor.checks import rehearse
from sprint.planning import audits, readiness
from sprint.planning.actions import refuse_inside_firing
from sprint.planning.plan import Idle
from sprint.schedule import expression
from sprint.schedule.expression import Expression
from sprint.store.claims import live_claims
from sprint.store.project import Project
from sprint.store.records import Schedule
from sprint.system.clock import format_duration, format_time, parse_time
from sprint.system.errors import MachineError, SprintError
from sprint.system.text import count
from sprint.triggers import scheduler_sync
from sprint.workspace import environment

_DEFAULT_INTERVAL = "5m"
_MAX_FORECAST = 2000

every_option = click.option("--every", metavar="5m", help="Fire at this interval.")
cron_option = click.option("--cron", metavar="EXPR", help="Fire on this cron expression.")


@click.command("start")
@every_option
@cron_option
@click.option("--drain", is_flag=True, help="Build all ready items in each scheduled run.")
@click.option("--until", metavar="07:00", help="End at this time, date and time, or duration.")
@click.option("--quick", is_flag=True, help="Do not run `setup` and `verify` first.")
def command(
    every: str | None, cron: str | None, drain: bool, until: str | None, quick: bool
) -> None:
    """Schedule the sprint, until ALL CLEAR."""
    refuse_inside_firing()
    project = open_project()
    now = project.clock()
    end = parse_time(until, now) if until else None
    if end and end <= now:
        raise SprintError(f"--until {until} is in the past; give a later time")
    start_schedule(project, every, cron, drain=drain, until=end, quick=quick)


def chosen_expression(every: str | None, cron: str | None) -> Expression:
    if every and cron:
        raise SprintError("--every and --cron both say when to fire; give one")
    return expression.parse(cron) if cron else expression.every(every or _DEFAULT_INTERVAL)[0]


def start_schedule(
    project: Project,
    every: str | None = None,
    cron: str | None = None,
    *,
    drain: bool = False,
    until: datetime | None = None,
    quick: bool = False,
) -> None:
    view = read_view(project)
    if not (every or cron):
        every, cron = view.settings.every, view.settings.cron
    times = chosen_expression(every, cron)
    if not (any(item.unfinished for item in view.backlog.items) or audits.due(project, view)):
        output.say(f"Nothing is scheduled: {view.settings.backlog} has no item left to do.")
        return
    _check_environment(project, view)
    if not quick:
        _try_gate(project, view)
    scheduler_sync.start(project, schedule := Schedule(times.text, project.clock(), drain, until))
    say_if_rounded(every or "")
    _forecast(view, times, schedule)
    warn_of_trouble(project, [])
    idle = readiness.next_item(project, view, live_claims(project))
    if isinstance(idle, Idle) and idle.hold:
        output.warn(f"the sprint is on hold, so nothing fires yet: {idle.reason}")


def _try_gate(project: Project, view: View) -> None:
    """A red gate is only a warning, since the first item may be what turns it green."""
    with output.working("Running `setup` and `verify` once; --quick skips this"):
        checks = trials.baseline(project, view)
    show([replace(c, status="warning") if c.status == "problem" else c for c in checks])
    if any(check.status == "problem" for check in checks):
        output.warn("unless the first item fixes that, nothing lands and the sprint goes on hold")


def _check_environment(project: Project, view: View) -> None:
    output.say(
        "Checking the setup in the scheduler's minimal environment, without calling a model:"
    )
    show(checks := rehearse(project, environment.carried(os.environ, project.home)))
    profile = view.settings.profiles[view.settings.default_agent]
    for name in (name for agent in agents.CLIS.values() for name in agent.key_variables):
        if name in os.environ and name not in view.settings.credentials | profile.credentials:
            output.warn(f"{name} stays in this shell; for scheduled runs, set `credentials`")
    # A login can be fixed later: until then the sprint is on hold, at no cost.
    if any(check.status == "problem" and check.subject != "login" for check in checks):
        raise MachineError("nothing is scheduled; fix the problem above and run `sprint start`")


def _forecast(view: View, times: Expression, schedule: Schedule) -> None:
    items = len(view.backlog.in_state(ItemState.OPEN, ItemState.WAITING))
    needed = 1 if schedule.drain else min(max(items, 1), _MAX_FORECAST)
    runs = list(islice(times.after(schedule.since), max(needed, 3)))
    output.say(f"Scheduled `{times.text}`. Next: {', '.join(map(format_time, runs[:3]))}.")
    least = format_duration((runs[needed - 1] - schedule.since).total_seconds())
    if schedule.drain:
        output.say(
            f"In {least} it starts on {count(items, 'item')}, and goes on while any is ready."
        )
    else:
        output.say(f"At one item per run, {count(items, 'item')} will take at least {least}.")
    end = f"at ALL CLEAR or {format_time(schedule.until)}" if schedule.until else "at ALL CLEAR"
    output.say(f"The schedule deletes itself {end}; `sprint stop` does so now.")
    if schedule.until and runs[needed - 1] >= schedule.until:
        output.warn("that is before the last item would start; fire more often, or add --drain")
