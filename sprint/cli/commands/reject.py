import re

import click

from sprint.api import Sprint
from sprint.backlog.model import ItemState
from sprint.backlog.waiting import dependents
from sprint.branch import trailers
from sprint.branch.view import read_view
from sprint.cli import output
from sprint.cli.common import INTERRUPTED, open_project
from sprint.cli.progress import Progress
from sprint.planning.actions import refuse_inside_firing
from sprint.store.project import Project
from sprint.store.records import Outcome


@click.command("reject")
@click.argument("wanted", metavar="ID")
@click.option(
    "-m", "--message", required=True, metavar="WHY", help="Why; the next attempt is told."
)
def command(wanted: str, message: str) -> int:
    """Revert a landing through the gate, and reopen its item.

    ID is a firing's number, or the name of an item or a loop for its latest landing.
    """
    refuse_inside_firing()
    project = open_project()
    number = re.fullmatch("#?([0-9]{1,16})", wanted)
    with Progress() as progress:
        sprint = Sprint(project, progress.controls)
        result = sprint.reject(int(number[1]) if number else wanted, message)
    if result.outcome == Outcome.LANDED:
        _print_affected_items(project, result.commit)
        return 0
    firing_id = project.state.firings(result.id)[0].reverts
    if result.outcome == Outcome.FAILED:
        output.say(
            f"Later work depends on firing {firing_id}, so it stays (`sprint log {result.id}`)."
        )
        output.say("Reject that work first, or ask for a correction with `sprint add`.")
    elif result.outcome == Outcome.HELD:
        output.say(f"Firing {firing_id} was not reverted. Fix the problem above and try again.")
    return INTERRUPTED if progress.controls.closing.is_set() else 1


def _print_affected_items(project: Project, commit: str) -> None:
    view = read_view(project)
    found = trailers.parse(project.git("log", "-1", f"--format={trailers.FORMAT}", commit))
    if not (item := view.backlog.with_id(found.get(trailers.ITEM_ID, ""))):
        output.say("Reverted. The backlog has no such item, so nothing is reopened.")
        return
    output.say(f"Reverted. {item.name} is {item.state}, and its next attempt will get your reason.")
    landings = project.state.landings()
    for other in dependents(view.backlog.items, item, view.settings.order):
        landed = f" (firing {landings[other.key.id]})" if other.key.id in landings else ""
        effect = (
            f"is built on it{landed}; review it"
            if other.state == ItemState.DONE
            else "waits for it"
        )
        output.say(f"  {other.name} {effect}")
    if not project.state.scheduling.get().schedule:
        output.say("`sprint run` builds it again.")
