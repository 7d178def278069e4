"""`reject` and `retry`, which both reopen an item."""

import re

import click

from sprint.api import firing, items, loops, status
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
    with Display() as progress:
        landing = int(number[1]) if number else wanted
        result = firing.reject(handle, progress.controls, landing, message)
    if result.outcome == Outcome.LANDED:
        _print_affected_items(handle, result.commit)
        return 0
    original = result.reverts
    if result.outcome == Outcome.FAILED:
        see = f"`sprint log {result.id}`"
        output.say(f"Later work depends on firing {original}, so it stays ({see}).")
        output.say("Reject that work first, or ask for a correction with `sprint add`.")
    elif result.outcome == Outcome.HELD:
        output.say(f"Firing {original} was not reverted. Fix the problem above and try again.")
    return INTERRUPTED if progress.controls.closing.is_set() else 1


@click.command("retry", cls=NotForAgents)
@click.argument("item")
@click.option(
    "-m", "--message", default="", metavar="TEXT", help="Your answer, for the next agent."
)
@click.option("--fresh", is_flag=True, help="Start clean, without the work of earlier firings.")
def retry(item: str, message: str, fresh: bool) -> None:
    """Reopen a parked item or a paused loop, with new attempts.

    ITEM is its ID, its name, its line number, or words from its text.
    """
    answer = message.encode(errors="replace").decode()
    handle = open_here(or_personal=True)
    if loop := loops.retry(handle, item, answer, fresh=fresh):
        output.say(f"{loop.spec.name} goes on.")
        return
    reopened = items.retry(handle, item, answer, fresh=fresh)
    output.say(f"{reopened.name} is open again, for the schedule or `sprint run` to build.")
    if hold := status.hold(handle):
        output.warn(f"the sprint is on hold: {hold}")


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
        output.say("`sprint run` builds it again.")
