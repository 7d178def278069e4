import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import msgspec

from sprint.api.handle import Handle, open_here
from sprint.api.status import check, check_all, mark_looked
from sprint.backlog.model import ItemState
from sprint.cli import output
from sprint.cli.common import json_option, print_json
from sprint.cli.output import Cell
from sprint.cli.styled import Styled
from sprint.results import NeedKind, ScheduleInfo, SprintState, Status, describe_spend, tally
from sprint.settings.config import FILE_NAME
from sprint.system.clock import format_duration, format_time
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError
from sprint.system.text import count, one_line

Rows = Iterator[tuple[Cell, Cell]]

_BAR = 20
_WIDTH, _MORE_LINES = 300, 8  # of what needs the user
_SHOWN = 4  # rows of each kind, so that the status fits on one screen


@click.command("status")
@click.option("--all", "everywhere", is_flag=True, help="Every project and your personal home.")
@json_option
def command(everywhere: bool = False, as_json: bool = False) -> None:
    """Show where the sprint stands, and what needs you."""
    if everywhere:
        _show_all(as_json)
        return
    handle = open_here(or_personal=True, sync=False)
    status = check(handle)
    if as_json:
        print_json(status)
        return
    own = [*_home(handle), *overview(status, handle.spelt), *_activity(status)]
    output.table([*own, *_others(status), *_needs(status, spelt=handle.spelt)])
    mark_looked(handle, status.time)


def _show_all(as_json: bool) -> None:
    with ignoring("this folder is no project, or its error is listed", SprintError):
        open_here(sync=False)
    found = check_all()
    if as_json:
        print_json(projects=[_entry(*each) for each in found])
        return
    for root, is_personal, each in found:
        output.say(output.styled("personal home" if is_personal else str(root), "bold"))
        if isinstance(each, Status):
            output.table([*overview(each), *_activity(each), *_others(each), *_needs(each, root)])
        else:
            output.table([(output.state("error"), each)])
        output.say("")
    if not found:
        output.say("No projects yet; `sprint init` makes one, and `sprint cron create` a job.")


def _entry(root: Path, is_personal: bool, found: Status | str) -> dict[str, object]:
    facts = msgspec.structs.asdict(found) if isinstance(found, Status) else {"error": found}
    return {"path": str(root), "personal": is_personal, "error": None} | facts


def _home(handle: Handle) -> Rows:
    if handle.is_personal:
        yield "personal", f"this is no repository; the settings are {handle.root / FILE_NAME}"


def overview(status: Status, spelt: Callable[[str], str] = str) -> Rows:
    if not status.backlog:
        is_busy = status.state == SprintState.IDLE and (status.loops or status.watchers)
        yield from () if is_busy else [(output.state(status.state), status.reason)]
        return
    if status.state != SprintState.RUNNING:
        yield output.state(status.state), status.reason
    yield "progress", _bar(status.items) + output.styled(f"  {tally(status.items)}")
    yield "backlog", f"{status.backlog} on {status.remote}{status.remote and '/'}{status.branch}"
    if schedule := status.schedule:
        yield "next", _next_run(schedule)
    elif status.fleet:
        yield "next", spelt("Temporal fires it; see `sprint fleet status`")
    elif any(need.kind == NeedKind.RESUME for need in status.needs):
        yield "next", "not scheduled"
    elif status.state in (SprintState.READY, SprintState.HELD, SprintState.PAUSED):
        yield "next", spelt("not scheduled; `sprint start` does that, `sprint run` builds now")
    if status.finish:
        left = format_duration((status.finish - status.time).total_seconds())
        yield "finish", f"about {format_time(status.finish)}, in {left}"
    if (spend := status.spend).firings or spend.usd:
        yield "cost", f"{count(spend.firings, 'firing')}: {describe_spend(spend)}"


def _next_run(schedule: ScheduleInfo) -> str:
    until = f", until {format_time(schedule.until)}" if schedule.until else ""
    return f"{format_time(schedule.next)} ({schedule.expression}){until}"


def _bar(states: dict[ItemState, int]) -> Styled:
    total = sum(states.values()) - states.get(ItemState.SKIPPED, 0)
    filled = _BAR * states.get(ItemState.DONE, 0) // total if total else _BAR
    return output.styled("━" * filled, "green") + output.styled("─" * (_BAR - filled), "dim")


def _activity(status: Status) -> Rows:
    for firing in status.running:
        age = format_duration(int((status.time - firing.started).total_seconds()))
        title = f"#{firing.id} {one_line(firing.item, 24)}, for {age}"
        detail = output.styled(f"  {one_line(firing.action, 64 - len(title))}", "dim")
        yield output.state("running"), output.styled(title) + detail
    if status.landed:
        names = one_line(", ".join(f"#{r.id} {r.item}" for r in status.landed), 160)
        yield output.state("landed"), f"{len(status.landed)} since you last looked: {names}"
    upcoming = [(loop.next, loop) for loop in status.loops if loop.next]
    for time, loop in sorted(upcoming, key=lambda pair: pair[0])[:_SHOWN]:
        reason = loop.reason and f": {one_line(loop.reason, 100)}"
        yield "loop", f"{one_line(loop.name, 30)}, next {format_time(time)}{reason}"
    if len(upcoming) > _SHOWN:
        yield "", f"and {len(upcoming) - _SHOWN} more; `sprint cron list` has them all"
    if paused := [loop.name for loop in status.loops if not loop.next]:
        yield output.state("paused"), one_line(", ".join(paused), 130)
    if status.watchers:
        yield "watching", one_line(", ".join(each.title for each in status.watchers), 130)


def _others(status: Status) -> Rows:
    for number, other in enumerate(status.sprints):
        facts = output.styled(f"  {tally(other.items) or one_line(other.reason, _WIDTH)}", "dim")
        if other.schedule:
            facts += output.styled(f"; next {_next_run(other.schedule)}", "dim")
        name = output.styled(f"{other.branch}: ")
        yield "" if number else "sprints", name + output.state(other.state) + facts


def _needs(status: Status, root: Path | None = None, spelt: Callable[[str], str] = str) -> Rows:
    """With a root, each command is written so that it works from any folder."""
    program = f"sprint -C {shlex.quote(str(root))} " if root else "sprint "
    for number, need in enumerate(status.needs[:_SHOWN]):
        first, *more = [line for line in need.text.splitlines() if line.strip()]
        yield output.styled("" if number else "needs you", "yellow"), one_line(first, _WIDTH)
        yield from (("", one_line(line, _WIDTH)) for line in more[:_MORE_LINES])
        if len(more) > _MORE_LINES:
            yield "", spelt("… `sprint log` with the item's name has all of it")
        yield "", output.styled(f"  {need.command.replace('sprint ', program, 1)}", "bold")
    if len(status.needs) > _SHOWN:
        left = len(status.needs) - _SHOWN
        yield "", spelt(f"and {left} more; see `sprint list`, `sprint notes` and `sprint inbox`")
