"""The options and the output that all loop-creating commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
import msgspec

from sprint import agents
from sprint.cli import output
from sprint.cli.common import open_project, print_json
from sprint.loops import registry, timing
from sprint.loops.listing import summary
from sprint.planning.actions import refuse_inside_firing
from sprint.schedule import expression
from sprint.schedule.foreground import Foreground
from sprint.settings.loop_spec import LoopSpec, Mode
from sprint.store.project import Project
from sprint.system.clock import format_duration, format_time, seconds
from sprint.triggers import loop_sync, scheduler_sync

Command = TypeVar("Command", bound=Callable[..., Any])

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
    click.option(
        "--missed", type=click.Choice(["skip", "run"]), help="What to do about missed runs."
    ),
    click.option("--jitter/--no-jitter", default=None, help="Fire a few minutes late (default)."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
)


def loop_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def register(as_json: bool, **given: object) -> None:
    refuse_inside_firing()
    given["in"] = given.pop("folder")
    spec = msgspec.convert({name: v for name, v in given.items() if v is not None}, LoopSpec)
    project = open_project(or_personal=True)
    with loop_sync.editing(project):
        before = {each.id: each.spec for each in project.state.loops()}
        loop, is_new = registry.create_or_update(project, spec, Path.cwd())
    if as_json:
        print_json(**summary(project, loop), created=is_new)
        return
    where = " in your personal home" if project.is_personal else ""
    output.say(f"{'Created' if is_new else 'Updated'} loop {loop.id}{where}.")
    upcoming = timing.next_firing(loop, project.clock())
    is_now = upcoming and upcoming <= project.clock()
    is_default_end = loop.fires_on_expiry and not spec.at
    rows = [
        ("name", loop.spec.name),
        ("fires", timing.schedule_in_words(loop)),
        ("in", loop.spec.folder),
        ("next", "within a minute" if is_now else format_time(upcoming) if upcoming else "paused"),
        ("ends", timing.end_in_words(loop) + "; `--until forever` keeps it" * is_default_end),
        ("delete", f"sprint cron delete {loop.id}"),
    ]
    output.table(row for row in rows if row[1])
    if not is_new and (lost := _lost_options(before[loop.id], loop.spec, given)):
        output.warn(f"an update sets every option anew, so these are gone: {', '.join(lost)}")
    say_if_rounded("" if spec.is_self_paced else spec.every)
    warn_of_trouble(project, [spec])


def _lost_options(old: LoopSpec, new: LoopSpec, given: dict[str, object]) -> list[str]:
    """The values that changed only because their option was not given again."""
    was, now = msgspec.to_builtins(old), msgspec.to_builtins(new)
    left_out = (name for name, value in given.items() if value in (None, ()))
    changed = (name for name in left_out if name in was and was[name] != now.get(name))
    return [f"{name} = {was[name]!r}" for name in changed if was[name] not in ("", 0, ())]


def say_if_rounded(every: str) -> None:
    if every and (real := expression.every(every)[1]) != seconds(every):
        output.say(f"Cron cannot keep {every} evenly, so the interval is {format_duration(real)}.")


def warn_of_trouble(project: Project, specs: list[LoopSpec]) -> None:
    settings = project.settings(project.branch())
    prompted = (spec for spec in specs if not (spec.command or spec.only_relays))
    for agent in {spec.agent or settings.default_agent for spec in prompted}:
        if program := agents.missing_program(settings.profiles[agent]):
            output.warn(f"`{program}` is not on PATH; install it, or name another agent")
    if scheduler_sync.expressions(project) and (
        trouble := scheduler_sync.scheduler(project).trouble()
    ):
        output.warn(trouble)
    for caution in scheduler_sync.scheduler(project).cautions(project.home):
        output.warn(caution)
    if trouble := scheduler_sync.zone_trouble(project):
        output.warn(trouble)
    if Foreground(project.directory).is_running():
        output.say("`sprint serve` fires it. After that has ended, run `sprint cron sync`.")
