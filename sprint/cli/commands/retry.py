import click

from sprint.api import Sprint
from sprint.cli import output
from sprint.cli.common import open_project
from sprint.planning import holds
from sprint.planning.actions import drop_work, refuse_inside_firing
from sprint.store.records import loop_key
from sprint.triggers import loop_sync


@click.command("retry")
@click.argument("item")
@click.option(
    "-m", "--message", default="", metavar="TEXT", help="Your answer, for the next agent."
)
@click.option("--fresh", is_flag=True, help="Start clean, without the work of earlier firings.")
def command(item: str, message: str, fresh: bool) -> None:
    """Reopen a parked item or a paused loop, with new attempts.

    ITEM is its ID, its name, its line number, or words from its text.
    """
    refuse_inside_firing()
    answer = message.encode(errors="replace").decode()
    project = open_project(or_personal=True)
    if item and (loops := loop_sync.unpause(project, item, answer)):
        if fresh:
            drop_work(project, loop_key(loops[0].id).id)
        output.say(f"{loops[0].spec.name} goes on.")
        return
    reopened = Sprint(project).retry(item, answer, fresh=fresh)
    output.say(f"{reopened.name} is open again, for the schedule or `sprint run` to build.")
    if hold := holds.in_force(project):
        output.warn(f"the sprint is on hold: {holds.describe(hold)}")
