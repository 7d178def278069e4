import time
from collections import Counter

import click

from sprint.branch.view import look
from sprint.cli import output
from sprint.cli.commands.list import warnings_of
from sprint.cli.common import INTERRUPTED, at_terminal, open_project, refuse_inside_firing
from sprint.cli.progress import Progress
from sprint.planning import budget
from sprint.planning.readiness import Idle, is_disabled
from sprint.settings.config import MAX_WORKERS
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.clock import span
from sprint.system.text import count
from sprint.triggers.run import Pool


@click.command("run")
@click.option("-j", "--jobs", type=click.IntRange(1, MAX_WORKERS), help="Items to build at once.")
@click.option(
    "--wait/--no-wait", default=None, help="Sit out holds. The default at a terminal is to wait."
)
def command(jobs: int | None, wait: bool | None) -> int:
    """Fire until nothing is ready, with no waiting between items."""
    refuse_inside_firing()
    return run_sprint(open_project(), jobs, wait=at_terminal() if wait is None else wait)


def run_sprint(project: Project, jobs: int | None, *, wait: bool) -> int:
    view, began = look(project), time.monotonic()
    for warning in warnings_of(project, view):
        output.warn(warning)
    with Progress() as progress:
        controls = progress.controls(project, jobs)

        def waits(idle: Idle) -> bool:
            if sits_out := idle.state == "running" or (wait and _lifts_itself(idle)):
                progress.waiting(idle)
            return sits_out

        idle = Pool(project, controls, waits).run(jobs or view.settings.workers)
    _summarise(project, progress.ended, time.monotonic() - began)
    if idle is None or controls.closing.is_set():
        output.say("Interrupted. `sprint run` goes on from here.")
        return INTERRUPTED
    if idle.state == "all-clear":
        output.say(output.styled(idle.reason, "bold green"))
        return 0
    output.say(output.state(idle.state), ": ", idle.reason)
    return 1


def _lifts_itself(idle: Idle) -> bool:
    needs_a_person = idle.hold and idle.hold.kind in ("streak", "budget") and not idle.hold.until
    return idle.state in ("held", "paused") and not (needs_a_person or is_disabled())


def _summarise(project: Project, ended: list[FiringRecord], seconds: float) -> None:
    if not ended:
        return
    outcomes = ", ".join(f"{n} {name}" for name, n in Counter(r.outcome for r in ended).items())
    cost = budget.describe(project.state.spend(min(record.id for record in ended)))
    output.say(f"\n{count(len(ended), 'firing')} in {span(seconds)}: {outcomes}. Cost: {cost}.")
    if any(record.commit for record in ended):
        output.say("`sprint report` lists the commits, and `sprint log ID` shows one firing.")
