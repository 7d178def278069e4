import re
import shlex

import click

from sprint.api import firing, items, log
from sprint.api.handle import Handle, open_here
from sprint.backlog.model import ItemState
from sprint.cli import output
from sprint.cli.common import INTERRUPTED, NotForAgents
from sprint.cli.progress import Display
from sprint.results import Outcome


@click.command("reject", cls=NotForAgents)
@click.argument("wanted", metavar="ID")
@click.option(
    "-m", "--message", required=True, metavar="WHY", help="Why; the next attempt is told."
)
def command(wanted: str, message: str) -> int:
    """Revert a landing through the gate, and reopen its item.

    ID is a firing's number, or the name of an item or a loop for its latest landing.
    """
    handle = open_here()
    number = re.fullmatch("#?([0-9]{1,16})", wanted)
    with Display(handle) as progress:
        landing = int(number[1]) if number else wanted
        result = firing.reject(handle, progress.controls, landing, message)
    if result.outcome == Outcome.LANDED:
        _print_affected_items(handle, result.commit)
        output.say_if_elsewhere(handle)
        return 0
    if result.pull_request:
        output.say("The item is reopened with your reason once that request is merged.")
        return 0
    original = result.reverts
    if result.outcome == Outcome.FAILED:
        output.say(f"Firing {original} cannot be reverted, so it stays (`sprint log {result.id}`).")
        _print_correction(handle, original, message)
    elif result.outcome == Outcome.HELD:
        output.say(f"Firing {original} was not reverted. Fix the problem above and try again.")
    return INTERRUPTED if progress.controls.closing.is_set() else 1


def _print_correction(handle: Handle, firing_id: int, message: str) -> None:
    record = log.peek(handle, firing_id)
    words = ["add", message]
    if record and record.kind == "item":
        words = ["tell", record.item_id, message]
    output.say("To have it corrected on top of the later work:")
    output.say("  ", handle.spelt(f"sprint {shlex.join(words)}"))


def _print_affected_items(handle: Handle, commit: str) -> None:
    if not (reopened := items.reopened_by(handle, commit)):
        output.say("Reverted. The backlog has no such item, so nothing is reopened.")
        return
    item = reopened.item
    output.say(f"Reverted. {item.name} is {item.state}, and its next attempt will get your reason.")
    for other, firing_id in reopened.dependents:
        if other.state == ItemState.DONE:
            landed = "" if firing_id is None else f" (firing {firing_id})"
            output.say(f"  {other.name} is built on it{landed}; review it")
        else:
            output.say(f"  {other.name} waits for it")
    if not handle.is_scheduled:
        output.say(handle.spelt("`sprint run` builds it again."))
