import sys
from pathlib import Path

import click

from sprint.branch import landing_log
from sprint.branch.view import look, look_past_backlog
from sprint.cli import output
from sprint.cli.common import INTERRUPTED, open_project, refuse_inside_firing
from sprint.cli.progress import Progress
from sprint.cli.signals import attendance
from sprint.firing.context import Controls
from sprint.firing.lifecycle import fire
from sprint.loops import choose, registry
from sprint.notify.heartbeat import beating
from sprint.planning.completion import doubts
from sprint.planning.readiness import Idle, Plan, plan, plan_for, ready_items
from sprint.store.claims import live_claims
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.text import printable
from sprint.tasks.templates import task_prompt
from sprint.triggers import dispatch, tick


@click.command("fire")
@click.argument("loop", default="", metavar="[LOOP]")
@click.option("--dry-run", is_flag=True, help="Print the next task and its prompt; call no agent.")
@click.option("--scheduled", type=click.Path(path_type=Path), hidden=True)
def command(loop: str, dry_run: bool, scheduled: Path | None) -> int:
    """Build the top item: one firing, as cron runs it.

    With LOOP, a name or an ID, fire that loop now instead.
    """
    if dry_run:
        project = open_project()
        return _preview_loop(project, loop) if loop else _preview_item(project)
    refuse_inside_firing()
    return _on_schedule(scheduled, loop) if scheduled else _by_hand(open_project(), loop)


def _by_hand(project: Project, loop: str) -> int:
    was_clear = project.state.standing().all_clear
    with beating(project), Progress() as progress:
        controls = progress.controls(project)
        if loop:
            result = choose.fire(project, controls, registry.find(project, loop), "hand")
        else:
            result = fire(project, controls)
    if isinstance(result, Idle) and sys.stdout.isatty():
        output.say(output.state(result.state, 10), result.reason)
    elif project.state.standing().all_clear and not was_clear:
        output.say(output.styled("ALL CLEAR", "bold green"))
    return _exit_code(controls, progress.ended[:1])


def _on_schedule(root: Path, part: str) -> int:
    """Prints nothing, since cron would mail it."""
    if not (project := tick.begin(root, part)):
        return 0
    ended: list[FiringRecord] = []
    with (
        attendance(project, ended.append) as controls,
        tick.errors_to_inbox(project),
        beating(project),
    ):
        dispatch.dispatch(project, controls, part)
    return _exit_code(controls, ended[-1:])


def _exit_code(controls: Controls, ended: list[FiringRecord]) -> int:
    if controls.closing.is_set():
        return INTERRUPTED
    return int(any(record.outcome not in ("landed", "done", "held") for record in ended))


def _preview_item(project: Project) -> int:
    view = look(project)
    with project.lock():
        landing_log.catch_up(project, view.branch.tip)
    live, doubted = live_claims(project), doubts(project, view)
    if isinstance(idle := plan(project, view, live), Idle):
        output.say(output.state(idle.state, 10), idle.reason)
    if item := next((i for i in ready_items(project, view, live) if i.key.id not in doubted), None):
        place = f"{view.settings.backlog}:{item.line}"
        _preview(project, plan_for(project, view, item), f"{item.name} ({place})")
    return 0


def _preview_loop(project: Project, name: str) -> int:
    view, loop = look_past_backlog(project), registry.find(project, name)
    spec = registry.current_spec(view.settings, loop) or loop.spec
    errand = choose.errand_of(project, view, loop, spec)
    if (upcoming := plan_for(project, view, errand)).agent:
        _preview(project, upcoming, errand.name)
    else:
        verb = "run this command" if spec.command else "pass this text on"
        output.say(output.styled(f"{errand.name} would {verb}.\n", "bold"))
        output.say(spec.command or errand.spec.prompt)
    return 0


def _preview(project: Project, upcoming: Plan, task: str) -> None:
    firing_id = project.state.standing().highest_id + 1
    heading = f"Firing {firing_id} would give {task} to {upcoming.agent}.\n"
    output.say(output.styled(heading, "bold"))
    click.echo(printable(task_prompt(project, upcoming, firing_id)), nl=False)
