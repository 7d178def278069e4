import click

from sprint.cli import output
from sprint.cli.common import open_project
from sprint.firing import holds, steering


@click.command("retry")
@click.argument("item")
@click.option(
    "-m", "--message", default="", metavar="TEXT", help="Your answer, for the next agent."
)
def command(item: str, message: str) -> None:
    """Reopen a parked item, with fresh attempts.

    ITEM is its name, its line number, or words from its text.
    """
    answer = message.encode(errors="replace").decode()
    project = open_project()
    reopened = steering.retry(project, item, answer)
    output.say(f"{reopened.name} is open again, for the schedule or `sprint run` to build.")
    if hold := holds.in_force(project, project.state.standing()):
        output.warn(f"the sprint is on hold: {holds.describe(hold)}")
