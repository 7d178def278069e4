"""The options and the output that all loop-creating commands share."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import get_args

import click
import msgspec

from sprint.api import loops
from sprint.api.handle import Handle, open_here, refuse_inside_firing
from sprint.cli import output
from sprint.cli.common import json_option, print_json
from sprint.schedule import expression
from sprint.settings.loop_spec import LoopSpec, Mode
from sprint.system.clock import format_duration, format_time, now, seconds

_MISSED = click.Choice(["skip", "run"])
_OPTIONS = (
    click.option("--name", metavar="N", help="The loop's name."),
    click.option("--agent", metavar="NAME", help="The agent or profile that gets the prompt."),
    click.option("--in", "folder", metavar="DIR", help="Run in DIR itself: no gate, no commit."),
    click.option("--allow", metavar="CMD", multiple=True, help="A command or tool for its agent."),
    click.option("--permissions", type=click.Choice(["edit", "full"]), help="What that may run."),
    click.option("--timeout", metavar="10m", help="The longest that a firing's task may run."),
    click.option("--until", metavar="WHEN", help="End at a time, after a duration, or 'forever'."),
    click.option("--firings", metavar="N", type=click.IntRange(1), help="End after N firings."),
    click.option("--until-command", metavar="CMD", help="End once this command succeeds."),
    click.option("--mode", type=click.Choice(get_args(Mode)), help="Who gets the prompt."),
    click.option("--session", metavar="NAME", help="The tmux session for in-session or split."),
    click.option("--deliver", metavar="CMD", help="In mode split, this gets the result on stdin."),
    click.option(
        "--lock", "locks", metavar="NAME", multiple=True, help="Run one loop at a time per lock."
    ),
    click.option("--missed", type=_MISSED, help="What to do about missed runs."),
    click.option("--jitter/--no-jitter", default=None, help="Fire a few minutes late (default)."),
    json_option,
)


def loop_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def register(as_json: bool, **given: object) -> None:
    refuse_inside_firing()
    given["in"] = given.pop("folder")
    spec = msgspec.convert({name: v for name, v in given.items() if v is not None}, LoopSpec)
    handle = open_here(or_personal=True).main
    (loop, summary, ends), before = loops.create(handle, spec, Path.cwd())
    if as_json:
        print_json(**summary, created=not before)
        return
    where = " in your personal home" if handle.is_personal else ""
    output.say(f"{'Updated' if before else 'Created'} loop {loop.id}{where}.")
    if loop.fires_on_expiry and not spec.at:
        ends += "; `--until forever` keeps it"
    rows = [
        ("name", loop.spec.name),
        ("fires", summary["words"]),
        ("in", loop.spec.folder),
        ("next", _when(summary["next"])),
        ("ends", ends),
        ("delete", f"sprint cron delete {loop.id}"),
    ]
    output.table(row for row in rows if row[1])
    if before and (lost := _lost_options(before, loop.spec, given)):
        output.warn(f"an update sets every option anew, so these are gone: {', '.join(lost)}")
    say_if_rounded("" if spec.is_self_paced else spec.every)
    warn_of_trouble(handle, [spec])


def _when(upcoming: datetime | None) -> str:
    if not upcoming:
        return "paused"
    return "within a minute" if upcoming <= now() else format_time(upcoming)


def _lost_options(old: LoopSpec, new: LoopSpec, given: dict[str, object]) -> list[str]:
    """The values that changed only because their option was not given again."""
    was, now = msgspec.to_builtins(old), msgspec.to_builtins(new)
    left_out = (name for name, value in given.items() if value in (None, ()))
    changed = (name for name in left_out if name in was and was[name] != now.get(name))
    return [f"{name} = {was[name]!r}" for name in changed if was[name] not in ("", 0, ())]


def say_if_rounded(every: str) -> None:
    if every and (real := expression.every(every)[1]) != seconds(every):
        output.say(f"Cron cannot keep {every} evenly, so the interval is {format_duration(real)}.")


def warn_of_trouble(handle: Handle, specs: list[LoopSpec]) -> None:
    output.warn(*loops.warnings(handle, specs))
    if loops.is_served(handle):
        output.say("`sprint serve` fires it. After that has ended, run `sprint cron sync`.")
