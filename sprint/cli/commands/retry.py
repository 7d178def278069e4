import click

from sprint.api import items, loops, status
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.cli.common import NotForAgents


@click.command("retry", cls=NotForAgents)
@click.argument("item")
@click.option(
    "-m", "--message", default="", metavar="TEXT", help="Your answer, for the next agent."
)
@click.option("--fresh", is_flag=True, help="Start clean, without the work of earlier firings.")
def command(item: str, message: str, fresh: bool) -> None:
    """Reopen a parked item or a paused loop, with new attempts.

    ITEM is its ID, its name, its line number, or words from its text.
    """
    answer = message.encode(errors="replace").decode()
    handle = open_here(or_personal=True)
    if loop := loops.retry(handle, item, answer, fresh=fresh):
        output.say(f"{loop.spec.name} goes on.")
        return
    reopened = items.retry(handle, item, answer, fresh=fresh)
    output.say(f"{reopened.name} is open again, for the schedule or `sprint run` to build.")
    if hold := status.hold(handle):
        output.warn(f"the sprint is on hold: {hold}")
