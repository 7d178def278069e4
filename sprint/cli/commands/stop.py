"""`stop`, `pause` and `resume`."""

import click

from sprint.api import log, schedule, status
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.cli.common import NotForAgents
from sprint.results import Idle
from sprint.system.text import count, one_line


@click.command("stop", cls=NotForAgents)
@click.option("--all", "everything", is_flag=True, help="Other sprints, loops and watchers too.")
@click.option("--firing", metavar="ID", type=int, help="Stop only this firing, and park its item.")
def command(everything: bool, firing: int | None) -> None:
    """Remove the backlog's schedule. Running firings will finish."""
    handle = open_here(or_personal=True)
    if firing is not None:
        schedule.stop_firing(handle, firing)
        record = log.peek(handle, firing)
        text = f"Firing {firing} is stopping. Its work is kept; `sprint retry` reopens it."
        click.echo(handle.sibling(record.sprint if record else "").spelt(text))
        return
    had_jobs, ended = schedule.drop_jobs(handle) if everything else (False, [])
    for job in ended:
        output.say(f"Stopped the {one_line(job)}.")
    for name in schedule.stop_others(handle) if everything else []:
        output.say(f"Stopped the sprint {name}.")
    stopped = schedule.stop(handle)
    if stopped.has_jobs:
        click.echo("The backlog is not scheduled. Loops and watchers go on; --all ends them too.")
    elif stopped.has_fleet:
        text = "Nothing is scheduled here. The fleet goes on; `sprint fleet stop` ends it."
        click.echo(handle.spelt(text))
    elif stopped.had_schedule or had_jobs:
        click.echo("The schedule is removed.")
    elif stopped.others:
        click.echo("This sprint was not scheduled.")
    else:
        click.echo("Nothing was scheduled.")
    for name in stopped.others:
        click.echo(f"{name} is still scheduled; `sprint -s {name} stop` or --all ends that.")
    if running := stopped.running:
        text = f"{count(running, 'firing')} still running will finish; see `sprint status`."
        click.echo(handle.spelt(text))


@click.command("pause")
def pause() -> None:
    """Start no more firings until `sprint resume`."""
    schedule.pause(handle := open_here(or_personal=True, sync=False))
    text = "Paused. What is running will finish; `sprint resume` continues the sprint."
    click.echo(handle.spelt(text))


@click.command("resume", cls=NotForAgents)
def resume() -> None:
    """Lift a pause or a hold."""
    handle = open_here(or_personal=True)
    for name in schedule.resume(handle):
        output.say(f"{name} is resumed.")
    upcoming = status.upcoming(handle)
    if isinstance(upcoming, Idle):
        output.say(output.state(upcoming.state), ": ", handle.spelt(upcoming.reason))
    else:
        output.say(f"Ready: the next firing builds {upcoming}.")
