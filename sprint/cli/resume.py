import click

from sprint.cli import output
from sprint.cli.common import open_project, refuse_inside_firing, require_shared
from sprint.firing import steering
from sprint.firing.plan import Idle, plan
from sprint.firing.view import look
from sprint.firing.workers import live_claims
from sprint.loops import ledger, registry, upkeep


@click.command("resume")
def command() -> None:
    """Lift a pause or a hold."""
    refuse_inside_firing()
    project = open_project()
    steering.resume(project)
    require_shared(project)
    with project.lock():
        for loop in ledger.catch_up(project):
            if loop.paused and not loop.ended:
                registry.unpause(project, loop, "")
                output.say(f"{loop.spec.name} goes on.")
        upkeep.tidy(project)
    upcoming = plan(project, look(project), live_claims(project))
    if isinstance(upcoming, Idle):
        output.say(output.state(upcoming.state), ": ", upcoming.reason)
    else:
        output.say(f"Ready: the next firing builds {upcoming.task.name}.")
