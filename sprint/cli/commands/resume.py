import click

from sprint.api import schedule, status
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.cli.common import NotForAgents
from sprint.results import Idle


@click.command("resume", cls=NotForAgents)
def command() -> None:
    """Lift a pause or a hold."""
    handle = open_here(or_personal=True)
    for name in schedule.resume(handle):
        output.say(f"{name} is resumed.")
    upcoming = status.upcoming(handle)
    if isinstance(upcoming, Idle):
        output.say(output.state(upcoming.state), ": ", upcoming.reason)
    else:
        output.say(f"Ready: the next firing builds {upcoming}.")
