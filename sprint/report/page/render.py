"""The report as one HTML page, with no script and nothing to fetch."""

import jinja2

from sprint.branch import trailers
from sprint.planning.budget import dollars
from sprint.report import costs, excerpts
from sprint.report.findings import FAILING
from sprint.report.overview import Overview
from sprint.report.page import axis, curve, failures, opening, timeline
from sprint.report.runs import SETBACKS
from sprint.store.project import Project
from sprint.system.clock import format_duration, format_time
from sprint.system.text import count, printable

_LINE_KINDS = {"+": "add", "-": "del", "@": "hunk", "\\": "hunk"}


def render(overview: Overview, project: Project | None) -> str:
    steps = overview.burndown.steps
    return (
        _templates()
        .get_template("page.html")
        .render(
            report=overview,
            opening=opening.read(project, overview.burndown.parked),
            failures=failures.gather(overview.history, overview.runs),
            panels=timeline.panels(overview),
            curve=curve.draw(steps, axis.longest_pause(overview.runs)) if steps else None,
            costs=costs.by_item(overview.runs),
            landed={landing.commit.id: landing for landing in overview.landings},
            by_firing={str(each.commit.firing): each.commit.id for each in overview.landings},
        )
    )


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
    environment.filters.update(
        moment=format_time, span=format_duration, dollars=dollars, counted=count
    )
    environment.filters.update(grouped="{:,}".format)
    environment.globals.update(FAILING=FAILING, SETBACKS=SETBACKS, LINE_KINDS=_LINE_KINDS)
    environment.globals.update(trailers=trailers, limits=excerpts)
    return environment


def _without_controls(value: object) -> object:
    # Not `isinstance`: what a macro has rendered is a kind of `str`, and must stay markup.
    return printable(value) if type(value) is str else value
