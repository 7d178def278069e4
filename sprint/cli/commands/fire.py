import sys
from pathlib import Path

import click

from sprint.api import firing
from sprint.api.handle import Handle, open_here, open_to_fire, refuse_inside_firing
from sprint.cli import output
from sprint.cli.common import INTERRUPTED
from sprint.cli.progress import Display
from sprint.cli.signals import catch_signals
from sprint.results import FiringRecord, Idle
from sprint.system.errors import SprintError
from sprint.system.text import printable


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
        return _preview(open_here(or_personal=bool(loop)), loop, item)
    refuse_inside_firing()
    if scheduled:
        return _on_schedule(scheduled, loop)
    return _by_hand(open_here(or_personal=True) if loop else open_to_fire(), loop, item)


def _by_hand(handle: Handle, loop: str, item: str) -> int:
    if loop:
        firing.refuse_item_as_loop(handle, loop)
    item_id = item and firing.open_item_id(handle, item)
    was_clear = handle.is_all_clear
    with Display(handle) as progress:
        result = firing.fire(handle, progress.controls, item_id, loop)
    if isinstance(result, Idle) and (item or sys.stdout.isatty()):
        output.say(output.state(result.state, 10), handle.spelt(result.reason))
    elif handle.is_all_clear and not was_clear:
        output.say(output.styled("ALL CLEAR", "bold green"))
    if isinstance(result, FiringRecord) and result.commit:
        output.say_if_elsewhere(handle.main if loop else handle)
    return _exit_code(progress.controls, progress.ended[:1])


def _on_schedule(root: Path, part: str) -> int:
    """Handle a scheduled run. This prints nothing, because cron would mail the output."""
    if not (handle := firing.accept_scheduled_run(root, part)):
        return 0
    ended: list[FiringRecord] = []
    controls = firing.Controls(on_end=ended.append)
    catch_signals(controls)
    firing.fire_on_schedule(handle, controls, part)
    return _exit_code(controls, ended[-1:])


def _exit_code(controls: firing.Controls, ended: list[FiringRecord]) -> int:
    if controls.closing.is_set():
        return INTERRUPTED
    return int(any(not (r.outcome.is_success or r.outcome.goes_on) for r in ended))


def _preview(handle: Handle, loop: str, item: str) -> int:
    from sprint.api import previews

    if loop:
        preview = previews.of_loop(handle, loop)
    else:
        preview = previews.of_item(handle, item and firing.open_item_id(handle, item))
    if preview.idle:
        output.say(output.state(preview.idle.state, 10), handle.spelt(preview.idle.reason))
    if preview.heading:
        output.say(output.styled(f"{preview.heading}\n", "bold"))
        click.echo(printable(preview.prompt), nl=False)
    return 0
