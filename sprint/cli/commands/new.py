"""`new`, `merge` and `drop`: a sprint with a branch of its own."""

from pathlib import Path

import click

from sprint.api import sprints, status
from sprint.api.handle import Handle, open_here
from sprint.cli import output
from sprint.cli.common import INTERRUPTED, NotForAgents
from sprint.cli.progress import Display
from sprint.results import Outcome, tally
from sprint.system.text import count


@click.command("new", cls=NotForAgents)
@click.argument("name")
@click.argument("plan", required=False, type=click.Path(path_type=Path))
@click.option("--pr", is_flag=True, help="Keep one pull request for the whole plan.")
def command(name: str, plan: Path | None, pr: bool) -> None:
    """Begin a sprint with its own branch and backlog.

    The branch NAME starts from the main sprint's, unless it exists. PLAN is a file or a folder, and
    by default a new plans/NAME.md. Then `sprint -s NAME COMMAND` works on that sprint.
    """
    handle, backlog = sprints.create(open_here(), name, plan, with_request=pr)
    items = status.read(handle, ask_scheduler=False).items
    output.say(
        f"The sprint {name} builds {backlog} on the branch {name}: {tally(items) or 'no items'}."
    )
    for remark in sprints.remarks(handle):
        output.say(remark)
    steps = [] if items else [("sprint plan GOAL", "has the agent write the items")]
    steps += [("sprint run", "builds them now"), ("sprint start", "builds them while you are away")]
    output.say()
    rows = [(handle.spelt(step), what) for step, what in steps]
    if not pr:
        rows.append((f"sprint merge {name}", "merges the result, through the gate"))
    output.table(rows)


@click.command("merge", cls=NotForAgents)
@click.argument("name", default="")
@click.option("--squash", is_flag=True, help="Land it as one commit.")
@click.option("-m", "--message", default="", metavar="SUBJECT", help="The commit's subject.")
@click.option("--force", is_flag=True, help="Despite items left, unpushed commits or new settings.")
def merge(name: str, squash: bool, message: str, force: bool) -> int:
    """Merge a sprint's branch into the main one, through the gate.

    That ends the sprint, and its branch stays. If the two conflict or fail the gate together, the
    agent mends that first.
    """
    handle = _named(name)
    with Display(handle) as progress:
        result = sprints.merge(
            handle, progress.controls, squash=squash, subject=message, force=force
        )
    if result.pull_request:
        output.say(f"{handle.name} ends when that request is merged.")
    elif result.outcome.is_success:
        output.say(f"Merged {handle.name}, which ends its sprint. The branch stays.")
        if waiting := sprints.followups(handle):
            text = f"It leaves {count(waiting, 'follow-up')}; see `sprint notes`."
            output.say(handle.main.spelt(text))
    else:
        output.say(f"{handle.name} is not merged; `sprint log {result.id}` says why.")
        if result.outcome == Outcome.FAILED:
            output.say(
                "Mend that on its branch, with the base merged in, or have the agent do so with "
                f"`sprint -s {handle.name} add TEXT` and `run`. Then merge again."
            )
        return INTERRUPTED if progress.controls.closing.is_set() else 1
    return 0


@click.command("drop", cls=NotForAgents)
@click.argument("name")
def drop(name: str) -> None:
    """End a sprint and its schedule, without merging. The branch stays."""
    sprints.drop(handle := _named(name))
    output.say(f"Dropped {handle.name}. Its branch stays, and `sprint new` can take it up again.")


def _named(name: str) -> Handle:
    handle = open_here()
    return sprints.find(handle, name) if name else handle
