import dataclasses
import os
import sys
from pathlib import Path

import click

from sprint.api import Sprint
from sprint.backlog.model import ItemState
from sprint.branch import landing_log
from sprint.branch.view import read_view, read_view_without_backlog
from sprint.cli import output
from sprint.cli.common import INTERRUPTED, open_project
from sprint.cli.progress import Progress
from sprint.cli.signals import catch_signals
from sprint.firing.context import Controls
from sprint.loops import registry
from sprint.loops.choose import task_of
from sprint.notify.heartbeat import pinging
from sprint.planning import parking, readiness
from sprint.planning.actions import find_item, refuse_inside_firing
from sprint.planning.plan import Idle, plan_item
from sprint.planning.readiness import is_disabled, ready_items
from sprint.remote import sharing
from sprint.schedule.protocol import TICK_VARIABLE
from sprint.store.claims import live_claims
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.debug import ignoring
from sprint.system.errors import BacklogError, SprintError
from sprint.system.text import printable
from sprint.tasks.item import ItemTask
from sprint.tasks.loop import LoopTask
from sprint.triggers import scheduled_run
from sprint.triggers.housekeeping import errors_to_inbox, housekeeping


@click.command("fire")
@click.argument("loop", default="", metavar="[LOOP]")
@click.option("--item", default="", metavar="NAME", help="Build this item, and not the top one.")
@click.option("--dry-run", is_flag=True, help="Print the next task and its prompt; call no agent.")
@click.option("--scheduled", type=click.Path(path_type=Path), hidden=True)
def command(loop: str, item: str, dry_run: bool, scheduled: Path | None) -> int:
    """Build the top item: one firing, as cron runs it.

    With LOOP, a name or an ID, fire that loop now instead.
    """
    if loop and item:
        raise SprintError("both LOOP and --item say what to fire; give one")
    if dry_run:
        project = open_project(or_personal=bool(loop))
        return _preview_loop(project, loop) if loop else _preview_item(project, item)
    refuse_inside_firing()
    if scheduled:
        return _on_schedule(scheduled, loop)
    return _by_hand(open_project(or_personal=bool(loop)), loop, item)


def _chosen_id(project: Project, name: str) -> str:
    if not name:
        return ""
    sharing.sync_briefly(project)
    item = find_item(read_view(project).backlog, name)
    if item.state == ItemState.PARKED:
        advice = f"`sprint retry {item.key.id}` reopens it"
        raise SprintError(f"{item.name} is parked: {item.reason}; {advice}")
    if item.state != ItemState.OPEN:
        raise SprintError(f"{item.name} is waiting {item.reason}; build that first")
    return item.key.id


def _by_hand(project: Project, loop: str, item: str) -> int:
    _refuse_item_as_loop(project, loop)
    was_clear = project.state.progress.get().all_clear
    idle: list[Idle] = []
    with Progress() as progress:
        controls = dataclasses.replace(progress.controls, on_idle=idle.append)
        Sprint(project, controls).fire(loop=loop, item_id=_chosen_id(project, item))
    if idle and (item or sys.stdout.isatty()):
        output.say(output.state(idle[0].state, 10), idle[0].reason)
    elif project.state.progress.get().all_clear and not was_clear:
        output.say(output.styled("ALL CLEAR", "bold green"))
    return _exit_code(controls, progress.ended[:1])


def _refuse_item_as_loop(project: Project, name: str) -> None:
    if not name or any(name in (x.id, x.spec.name) for x in registry.everything(project)):
        return
    with ignoring("a loop needs no backlog", BacklogError):
        if any(item.name == name for item in read_view(project).backlog.items):
            raise SprintError(f"{name} is an item, not a loop; use `sprint fire --item`")


def _on_schedule(root: Path, part: str) -> int:
    """Handle a scheduled run. This prints nothing, because cron would mail the output."""
    if is_disabled() or not (project := scheduled_run.find_project(root)):
        return 0
    os.environ.update(project.state.scheduling.get().env)
    if not scheduled_run.should_run(project, root, part, os.environ.pop(TICK_VARIABLE, "")):
        return 0
    ended: list[FiringRecord] = []
    catch_signals(controls := Controls(on_end=ended.append))
    with housekeeping(project, controls) as controls, errors_to_inbox(project), pinging(project):
        scheduled_run.dispatch(project, controls, part)
    return _exit_code(controls, ended[-1:])


def _exit_code(controls: Controls, ended: list[FiringRecord]) -> int:
    if controls.closing.is_set():
        return INTERRUPTED
    return int(any(not (r.outcome.is_success or r.outcome.goes_on) for r in ended))


def _preview_item(project: Project, name: str) -> int:
    only, view = _chosen_id(project, name), read_view(project)
    with project.lock():
        landing_log.catch_up(project, view.branch.tip)
    live, to_park = live_claims(project), parking.reasons_to_park(project, view)
    if isinstance(idle := readiness.next_item(project, view, live), Idle):
        output.say(output.state(idle.state, 10), idle.reason)
    ready = (i for i in ready_items(project, view, live) if only in ("", i.key.id))
    if item := next((i for i in ready if i.key.id not in to_park), None):
        _preview(ItemTask(project, plan_item(project, view, item)))
    return 0


def _preview_loop(project: Project, name: str) -> int:
    view, loop = read_view_without_backlog(project), registry.find(project, name)
    _preview(task_of(project, view, loop, registry.current_spec(view.settings, loop) or loop.spec))
    return 0


def _preview(task: ItemTask | LoopTask) -> None:
    heading, text = task.preview(task.project.state.progress.next_firing_id())
    output.say(output.styled(f"{heading}\n", "bold"))
    click.echo(printable(text), nl=False)
