from collections.abc import Iterator

import click

from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.cli.output import Cell
from sprint.loops import timing
from sprint.planning import budget
from sprint.report.status import Status, take, tally
from sprint.system.clock import moment, span
from sprint.system.text import count, one_line

Rows = Iterator[tuple[Cell, Cell]]

_BAR = 20
_SHOWN = 4  # of each kind, so that all fits one screen


@click.command("status")
@json_option
def command(as_json: bool = False) -> None:
    """Show where the sprint stands, and what needs you."""
    project = open_project()
    status = take(project)
    if as_json:
        print_json(**status.as_json())
        return
    output.table([*overview(status), *_activity(status), *_needs(status)])
    with project.state.changing() as standing:
        standing.looked = status.now


def overview(status: Status) -> Rows:
    if status.state != "running":
        yield output.state(status.state), status.headline
    done = sum(state == "done" for _, state in status.items)
    total = sum(state != "skipped" for _, state in status.items)
    filled = _BAR * done // total if total else _BAR
    bar = output.styled("━" * filled, "green") + output.styled("─" * (_BAR - filled), "dim")
    yield "progress", bar + output.styled(f"  {tally(status.items)}")
    yield "backlog", f"{status.view.settings.backlog} on {status.view.branch.label}"
    if (schedule := status.schedule) and status.next_tick:
        until = f", until {moment(schedule.until)}" if schedule.until else ""
        yield "next", f"{moment(status.next_tick)} ({schedule.expression}){until}"
    elif status.has_fleet:
        yield "next", "Temporal fires it; see `sprint fleet status`"
    elif status.state in ("ready", "held", "paused"):
        yield "next", "not scheduled; `sprint start` does that, `sprint run` builds now"
    if status.finish:
        left = span((status.finish - status.now).total_seconds())
        yield "finish", f"about {moment(status.finish)}, in {left}"
    if (spend := status.spend).firings or spend.usd:
        yield "cost", f"{count(spend.firings, 'firing')}: {budget.describe(spend)}"


def _activity(status: Status) -> Rows:
    for record, action in status.running:
        age = span(int((status.now - record.started).total_seconds()))
        title = f"#{record.id} {one_line(record.item, 24)}, for {age}"
        detail = output.styled(f"  {one_line(action, 64 - len(title))}", "dim")
        yield output.state("running"), output.styled(title) + detail
    if status.landed:
        names = one_line(", ".join(f"#{r.id} {r.item}" for r in status.landed), 160)
        yield output.state("landed"), f"{len(status.landed)} since you last looked: {names}"
    upcoming = [(t, loop) for loop in status.loops if (t := timing.next_firing(loop, status.now))]
    for time, loop in sorted(upcoming, key=lambda pair: pair[0])[:_SHOWN]:
        reason = loop.reason and f": {one_line(loop.reason, 100)}"
        yield "loop", f"{one_line(loop.spec.name, 30)}, next {moment(time)}{reason}"
    if len(upcoming) > _SHOWN:
        yield "", f"and {len(upcoming) - _SHOWN} more; `sprint cron list` has them all"
    if status.watchers:
        yield "watching", one_line(", ".join(each.spec.title for each in status.watchers), 130)


def _needs(status: Status) -> Rows:
    for number, need in enumerate(status.needs[:_SHOWN]):
        yield output.styled("" if number else "needs you", "yellow"), one_line(need.text, 130)
        yield "", output.styled(f"  {need.command}", "bold")
    if len(status.needs) > _SHOWN:
        yield "", f"and {len(status.needs) - _SHOWN} more; see `sprint list` and `sprint inbox`"
