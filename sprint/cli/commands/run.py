import time
from collections import Counter

import click

from sprint import results
from sprint.api import Sprint
from sprint.branch.view import read_view
from sprint.cli import output
from sprint.cli.commands.list import warnings_of
from sprint.cli.common import INTERRUPTED, at_terminal, open_project
from sprint.cli.progress import Progress
from sprint.planning import budget
from sprint.planning.actions import refuse_inside_firing
from sprint.settings.schema import MAX_WORKERS
from sprint.store.project import Project
from sprint.store.records import SprintState
from sprint.system.clock import format_duration
from sprint.system.text import count


@click.command("run")
@click.option("-j", "--jobs", type=click.IntRange(1, MAX_WORKERS), help="Items to build at once.")
@click.option(
    "--wait/--no-wait", default=None, help="Wait for holds to end (the default at a terminal)."
)
def command(jobs: int | None, wait: bool | None) -> int:
    """Fire until nothing is ready, with no waiting between items."""
    refuse_inside_firing()
    return run_sprint(open_project(), jobs, wait=at_terminal() if wait is None else wait)


def run_sprint(project: Project, jobs: int | None, *, wait: bool) -> int:
    view, began = read_view(project), time.monotonic()
    for warning in warnings_of(project, view):
        output.warn(warning)
    with Progress() as progress:
        run = Sprint(project, progress.controls).run(workers=jobs, wait=wait)
    _summarise(project, run.firings, time.monotonic() - began)
    if run.state is None or progress.controls.closing.is_set():
        output.say("Interrupted. `sprint run` continues from here.")
        return INTERRUPTED
    if run.state == SprintState.ALL_CLEAR:
        output.say(output.styled(run.reason, "bold green"))
        return 0
    output.say(output.state(run.state), ": ", run.reason)
    return 1


def _summarise(project: Project, ended: list[results.Firing], seconds: float) -> None:
    if not ended:
        return
    outcomes = ", ".join(f"{n} {name}" for name, n in Counter(r.outcome for r in ended).items())
    cost = budget.describe(project.state.spend(min(record.id for record in ended)))
    output.say(
        f"\n{count(len(ended), 'firing')} in {format_duration(seconds)}: {outcomes}. Cost: {cost}."
    )
    if any(record.commit for record in ended):
        output.say("`sprint report` lists the commits, and `sprint log ID` shows one firing.")
