import sys
from pathlib import Path

import click

from sprint.cli import output
from sprint.cli.common import INTERRUPTED, Interrupts, open_project, refuse_inside_firing
from sprint.cli.progress import Progress
from sprint.firing import history, tick, timetable
from sprint.firing.context import Controls
from sprint.firing.plan import Idle, plan, plan_for, ready_items
from sprint.firing.pool import Pool
from sprint.firing.prompt import task_prompt
from sprint.firing.road import fire
from sprint.firing.stock import doubts
from sprint.firing.view import look
from sprint.firing.workers import live_claims
from sprint.project import Project
from sprint.records import FiringRecord, Schedule
from sprint.text import printable


@click.command("fire")
@click.option("--dry-run", is_flag=True, help="Print the next item and its prompt; call no agent.")
@click.option("--scheduled", type=click.Path(path_type=Path), hidden=True)
def command(dry_run: bool, scheduled: Path | None) -> int:
    """Build the top item: one firing, as cron runs it."""
    if dry_run:
        return _dry_run(open_project())
    refuse_inside_firing()
    if not scheduled:
        return _by_hand(open_project())
    if not (due := tick.begin(scheduled)):
        return 0
    with tick.recorded(*due):
        return _on_schedule(*due)


def _by_hand(project: Project) -> int:
    was_clear = project.state.standing().all_clear
    with Progress() as progress:
        controls = Controls(observe=progress.observe)
        interrupts = Interrupts(controls.stop)
        progress.result(result := fire(project, controls))
    if isinstance(result, Idle) and sys.stdout.isatty():
        output.say(output.state(result.state, 10), result.reason)
    elif project.state.standing().all_clear and not was_clear:
        output.say(output.styled("ALL CLEAR", "bold green"))
    return INTERRUPTED if interrupts.received else _exit_code([result])


def _on_schedule(project: Project, schedule: Schedule) -> int:
    """Prints nothing, since cron would mail it."""
    controls = Controls(schedule="" if schedule.drain else schedule.expression)
    interrupts = Interrupts(controls.stop)
    results: list[FiringRecord | Idle] = []

    def is_closing() -> bool:
        stopped = project.state.standing().schedule is None
        return interrupts.received or stopped or bool(timetable.why_over(project, schedule))

    if schedule.drain:
        pool = Pool(project, controls, results.append, lambda idle: False, is_closing)
        pool.run(project.settings(project.branch()).workers)
    else:
        results.append(fire(project, controls))
        tick.note_skip(project, schedule, results[0])
    return INTERRUPTED if interrupts.received else _exit_code(results[-1:])


def _exit_code(results: list[FiringRecord | Idle]) -> int:
    return int(
        any(not isinstance(r, Idle) and r.outcome not in ("landed", "held") for r in results)
    )


def _dry_run(project: Project) -> int:
    view = look(project)
    with project.lock():
        history.catch_up(project, view.branch.tip)
    live, doubted = live_claims(project), doubts(project, view)
    if isinstance(idle := plan(project, view, live), Idle):
        output.say(output.state(idle.state, 10), idle.reason)
    item = next((i for i in ready_items(project, view, live) if i.key.id not in doubted), None)
    if not item:
        return 0
    upcoming, firing_id = plan_for(project, view, item), project.state.standing().highest_id + 1
    place = f"{view.settings.backlog}:{item.line}"
    output.say(
        output.styled(
            f"Firing {firing_id} would give {item.name} ({place}) to {upcoming.agent}.\n", "bold"
        )
    )
    click.echo(printable(task_prompt(project, upcoming, firing_id)), nl=False)
    return 0
