import click

from sprint.branch.view import look
from sprint.cli import output
from sprint.cli.common import open_project, refuse_inside_firing, require_shared
from sprint.loops import lifetime, registry
from sprint.planning import actions
from sprint.planning.readiness import Idle, plan
from sprint.store.claims import live_claims
from sprint.triggers import loop_sync


@click.command("resume")
def command() -> None:
    """Lift a pause or a hold."""
    refuse_inside_firing()
    project = open_project()
    actions.resume(project)
    require_shared(project)
    with project.lock():
        for loop in lifetime.catch_up(project):
            if loop.paused and not loop.ended:
                registry.unpause(project, loop, "")
                output.say(f"{loop.spec.name} goes on.")
        loop_sync.tidy(project)
    upcoming = plan(project, look(project), live_claims(project))
    if isinstance(upcoming, Idle):
        output.say(output.state(upcoming.state), ": ", upcoming.reason)
    else:
        output.say(f"Ready: the next firing builds {upcoming.task.name}.")
