import click

from sprint.api import Sprint
from sprint.branch.view import read_view_if_any
from sprint.cli import output
from sprint.cli.common import open_project
from sprint.loops import lifetime
from sprint.planning import readiness
from sprint.planning.actions import refuse_inside_firing
from sprint.planning.plan import Idle
from sprint.store.claims import live_claims


@click.command("resume")
def command() -> None:
    """Lift a pause or a hold."""
    refuse_inside_firing()
    project = open_project(or_personal=True)
    paused = [loop for loop in lifetime.catch_up(project) if loop.paused and not loop.ended]
    Sprint(project).resume()
    for loop in paused:
        output.say(f"{loop.spec.name} is resumed.")
    upcoming = readiness.next_item(project, read_view_if_any(project), live_claims(project))
    if isinstance(upcoming, Idle):
        output.say(output.state(upcoming.state), ": ", upcoming.reason)
    else:
        output.say(f"Ready: the next firing builds {upcoming.name}.")
