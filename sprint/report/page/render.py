"""The report as one HTML page, with no script and nothing to fetch."""

from functools import cache, partial

import jinja2

from sprint.backlog.model import Item
from sprint.branch import trailers
from sprint.planning.spelling import spelt
from sprint.report import excerpts, needs, runs
from sprint.report.overview import Overview
from sprint.report.page import charts, failures, timeline
from sprint.report.page.attachments import Attachments
from sprint.report.runs import SETBACKS
from sprint.report.status import read_status
from sprint.results import FAILING, Need, Status
from sprint.store.records import SprintState
from sprint.store.stored_sprint import StoredSprint
from sprint.system.clock import format_duration, format_time
from sprint.system.errors import SprintError
from sprint.system.text import count, dollars, printable

_LINE_KINDS = {"+": "add", "-": "del", "@": "hunk", "\\": "hunk"}


def render(overview: Overview, sprint: StoredSprint | None) -> str:
    steps, page = overview.burndown.steps, _templates().get_template("page.html")
    status, to_do = _opening(sprint, overview.burndown.parked)
    return page.render(
        report=overview,
        status=status,
        needs=to_do,
        attachments=Attachments(sprint.repo if sprint else None),
        ended=_why_ended(sprint),
        spelt=partial(spelt, sprint) if sprint else str,
        failures=failures.gather(overview.history, overview.runs),
        panels=timeline.panels(overview),
        curve=charts.draw_curve(steps, charts.longest_pause(overview.runs)) if steps else None,
        costs=runs.costs_by_item(overview.runs),
        landed={landing.commit.id: landing for landing in overview.landings},
        by_firing={str(each.commit.firing): each.commit.id for each in overview.landings},
    )


def _opening(sprint: StoredSprint | None, parked: list[Item]) -> tuple[Status | None, list[Need]]:
    """Read the sprint's state and what needs the reader. A bare clone knows only `parked`."""
    answers = [needs.answer(item.name, item.key.id, item.reason) for item in parked]
    if not sprint:
        return None, answers
    if _why_ended(sprint):
        return None, []
    try:
        status = read_status(sprint)
    except SprintError as error:
        return None, _spelt(sprint, [Need(str(error), "sprint doctor"), *answers])
    return status, [*status.needs, *_spelt(sprint, _to_go_on(status))]


def _why_ended(sprint: StoredSprint | None) -> str:
    return sprint.named.ended if sprint and sprint.named else ""


def _spelt(sprint: StoredSprint, found: list[Need]) -> list[Need]:
    return [Need(spelt(sprint, need.text), spelt(sprint, need.command)) for need in found]


def _to_go_on(status: Status) -> list[Need]:
    if status.state == SprintState.STALLED and not status.needs:
        return [Need("see what the items wait for", "sprint list")]
    if status.state == SprintState.HELD and status.hold and not status.hold.until:
        return [Need("once the cause of the hold is gone, go on", "sprint run")]
    is_unfinished = status.state in (SprintState.READY, SprintState.HELD)
    if is_unfinished and not (status.schedule or status.fleet):
        return [Need("items are left, and nothing is scheduled", "sprint start")]
    return []


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sprint.report.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_without_controls,
    )
    environment.filters.update(moment=format_time, span=format_duration)
    environment.filters.update(dollars=dollars, counted=count, grouped="{:,}".format)
    environment.globals.update(FAILING=FAILING, SETBACKS=SETBACKS, LINE_KINDS=_LINE_KINDS)
    environment.globals.update(trailers=trailers, limits=excerpts)
    return environment


def _without_controls(value: object) -> object:
    # Not `isinstance`: what a macro has rendered is a kind of `str`, and must stay markup.
    return printable(value) if type(value) is str else value
