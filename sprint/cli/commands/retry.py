import click

from sprint.api import Sprint
from sprint.cli import output
from sprint.cli.common import open_project
from sprint.planning import holds
from sprint.planning.actions import refuse_inside_firing
from sprint.triggers import loop_sync


@click.command("retry")
@click.argument("item")
@click.option(
    "-m", "--message", default="", metavar="TEXT", help="Your answer, for the next agent."
)
def command(item: str, message: str) -> None:
    """Reopen a parked item or a paused loop, with fresh attempts.

    ITEM is its name, its line number, or words from its text.
    """
    refuse_inside_firing()
    answer = message.encode(errors="replace").decode()
    project = open_project()
    if item and (loops := loop_sync.unpause(project, item, answer)):
        output.say(f"{loops[0].spec.name} goes on.")
        return
    reopened = Sprint(project).retry(item, answer)
    output.say(f"{reopened.name} is open again, for the schedule or `sprint run` to build.")
    if hold := holds.in_force(project):
        output.warn(f"the sprint is on hold: {holds.describe(hold)}")
