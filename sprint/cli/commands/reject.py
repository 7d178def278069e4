import click

from sprint.backlog.waiting import dependents
from sprint.branch import trailers
from sprint.branch.view import look
from sprint.cli import output
from sprint.cli.common import INTERRUPTED, open_project, refuse_inside_firing
from sprint.cli.progress import Progress
from sprint.firing.lifecycle import fire
from sprint.planning.readiness import Idle
from sprint.store.project import Project
from sprint.system.errors import MachineError, SprintError
from sprint.system.text import one_line
from sprint.tasks import revert

_MAX_REASON = 10_000


@click.command("reject")
@click.argument("firing_id", metavar="ID", type=click.IntRange(1, 10**15))
@click.option("-m", "--message", required=True, metavar="WHY", help="For the next attempt.")
def command(firing_id: int, message: str) -> int:
    """Revert a landing through the gate, and reopen its item."""
    refuse_inside_firing()
    if not 0 < len(why := one_line(message)) <= _MAX_REASON:
        raise SprintError(f"-m says what was wrong, in 1 to {_MAX_REASON:,} characters")
    project = open_project()
    with Progress() as progress:
        controls = progress.controls(project)
        result = fire(project, controls, lambda *_: revert.choose(project, firing_id, why))
    if isinstance(result, Idle):
        raise MachineError(f"firing {firing_id} stays: {result.reason}")
    if result.outcome == "landed":
        _say_what_follows(project, result.commit)
        return 0
    if result.outcome == "failed":
        output.say(
            f"Later work leans on firing {firing_id}, so it stays (`sprint log {result.id}`)."
        )
        output.say("Reject that work first, or ask for a correction with `sprint add`.")
    elif result.outcome == "held":
        output.say(f"Firing {firing_id} stays for now. Mend that, and run this command again.")
    return INTERRUPTED if controls.closing.is_set() else 1


def _say_what_follows(project: Project, commit: str) -> None:
    view = look(project)
    found = trailers.parse(project.git("log", "-1", f"--format={trailers.FORMAT}", commit))
    if not (item := revert.item_of(view, found.get(trailers.ITEM_ID, ""))):
        output.say("Reverted. The backlog has no such item, so nothing is reopened.")
        return
    output.say(f"Reverted. {item.name} is {item.state}, and its next attempt will get your reason.")
    landings = project.state.landings()
    for other in dependents(view.backlog.items, item, view.settings.order):
        landed = f" (firing {landings[other.key.id]})" if other.key.id in landings else ""
        fate = f"is built on it{landed}; look at it" if other.state == "done" else "waits for it"
        output.say(f"  {other.name} {fate}")
    if not project.state.standing().schedule:
        output.say("`sprint run` builds it again.")
