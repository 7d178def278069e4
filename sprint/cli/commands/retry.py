import click

from sprint.cli import output
from sprint.cli.common import open_project, refuse_inside_firing
from sprint.loops import lifetime, registry
from sprint.planning import actions, holds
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
    with project.lock():
        for loop in lifetime.catch_up(project):
            if loop.paused and item in (loop.id, loop.spec.name):
                registry.unpause(project, loop, answer)
                loop_sync.tidy(project)
                output.say(f"{loop.spec.name} goes on.")
                return
    reopened = actions.retry(project, item, answer)
    output.say(f"{reopened.name} is open again, for the schedule or `sprint run` to build.")
    if hold := holds.in_force(project, project.state.standing()):
        output.warn(f"the sprint is on hold: {holds.describe(hold)}")
