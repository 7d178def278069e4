from datetime import datetime
from itertools import islice

import click

from sprint.api import doctor, other_sprints, schedule, status
from sprint.api.handle import Handle, open_to_fire
from sprint.cli import output
from sprint.cli.budget_offer import offer_budget
from sprint.cli.commands.doctor import show
from sprint.cli.common import NotForAgents, chosen_expression, schedule_options
from sprint.cli.loop_options import say_if_rounded, warn_of_trouble
from sprint.results import Idle, Schedule
from sprint.schedule.expression import Expression
from sprint.settings.schema import Settings
from sprint.system.clock import format_duration, format_time, now, parse_time
from sprint.system.errors import MachineError, SprintError
from sprint.system.text import count

_MAX_FORECAST = 2000


@click.command("start", cls=NotForAgents)
@schedule_options
@click.option("--drain", is_flag=True, help="Build all ready items in each scheduled run.")
@click.option("--until", metavar="07:00", help="End at this time, date and time, or duration.")
@click.option("--quick", is_flag=True, help="Do not run `setup` and `verify` first.")
def command(
    every: str | None, cron: str | None, drain: bool, until: str | None, quick: bool
) -> None:
    """Schedule the sprint, until ALL CLEAR."""
    handle = open_to_fire()
    started = now()
    end = parse_time(until, started) if until else None
    if end and end <= started:
        raise SprintError(f"--until {until} is in the past; give a later time")
    start_schedule(handle, every, cron, drain=drain, until=end, quick=quick)


def start_schedule(
    handle: Handle,
    every: str | None,
    cron: str | None,
    *,
    drain: bool = False,
    until: datetime | None = None,
    quick: bool = False,
) -> None:
    settings, has_work, items = schedule.outlook(handle)
    if not (every or cron):
        every, cron = settings.every, settings.cron
    times = chosen_expression(every, cron)
    if not has_work:
        output.say(f"Nothing is scheduled: {settings.backlog} has no item left to do.")
        for line in other_sprints.waiting_work(handle, "start"):
            output.say(line)
        return
    _check_environment(handle, settings)
    if not quick:
        _try_gate(handle)
    offer_budget(handle)
    wanted = Schedule(times.text, now(), drain, until)
    schedule.start(handle, wanted)
    say_if_rounded(every or "")
    _forecast(handle, items, times, wanted)
    warn_of_trouble(handle, [])
    idle = status.upcoming(handle)
    if isinstance(idle, Idle) and idle.hold:
        output.warn(f"the sprint is on hold, so nothing fires yet: {handle.spelt(idle.reason)}")


def _try_gate(handle: Handle) -> None:
    """A red gate is only a warning, since the first item may be what turns it green."""
    with output.working("Running `setup` and `verify` once; --quick skips this"):
        checks = doctor.try_gate(handle)
    show(handle, [check.as_warning() for check in checks])
    if any(check.status == "problem" for check in checks):
        output.warn("unless the first item fixes that, nothing lands and the sprint goes on hold")


def _check_environment(handle: Handle, settings: Settings) -> None:
    output.say(
        "Checking the setup in the scheduler's minimal environment, without calling a model:"
    )
    checks = doctor.rehearse(handle)
    show(handle, checks)
    for name in doctor.keys_left_behind(settings):
        output.warn(f"{name} stays in this shell; for scheduled runs, set `credentials`")
    # A login can be fixed later: until then the sprint is on hold, at no cost.
    if any(check.status == "problem" and check.subject != "login" for check in checks):
        raise MachineError("nothing is scheduled; fix the problem above and run `sprint start`")


def _forecast(handle: Handle, items: int, times: Expression, wanted: Schedule) -> None:
    needed = 1 if wanted.drain else min(max(items, 1), _MAX_FORECAST)
    runs = list(islice(times.after(wanted.since), max(needed, 3)))
    output.say(f"Scheduled `{times.text}`. Next: {', '.join(map(format_time, runs[:3]))}.")
    least = format_duration((runs[needed - 1] - wanted.since).total_seconds())
    work = count(items, "item")
    if wanted.drain:
        output.say(f"In {least} it starts on {work}, and goes on while any is ready.")
    else:
        output.say(f"At one item per run, {work} will take at least {least}.")
    end = f"at ALL CLEAR or {format_time(wanted.until)}" if wanted.until else "at ALL CLEAR"
    output.say(handle.spelt(f"The schedule deletes itself {end}; `sprint stop` does so now."))
    if wanted.until and runs[needed - 1] >= wanted.until:
        output.warn("that is before the last item would start; fire more often, or add --drain")
