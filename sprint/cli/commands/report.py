from pathlib import Path

import click

from sprint.api import reports
from sprint.api.handle import find_if_any
from sprint.api.reports import Commit, Review
from sprint.cli import output
from sprint.cli.common import json_option, print_json
from sprint.results import FAILING, Finding
from sprint.system.clock import format_duration, format_time
from sprint.system.errors import SprintError
from sprint.system.text import count, dollars


@click.command("report")
@click.argument("revisions", metavar="[RANGE]", nargs=-1)
@click.option("--check", is_flag=True, help="Exit 1 on a duplicate or a repeated ALL CLEAR.")
@click.option("--html", "file", metavar="FILE", help="Write a page, item by item, with diffs.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print a pull request description.")
@json_option
def command(
    revisions: tuple[str, ...], check: bool, file: str | None, as_markdown: bool, as_json: bool
) -> int:
    """List the firings in git log, with duplicates and overlaps.

    RANGE is a revision range such as v1.0..main. The default is the sprint's branch from the first
    firing on; --html and --markdown then show the latest sprint.
    """
    if as_json and as_markdown:
        raise SprintError("--json and --markdown both print the report; choose one")
    if file in ("", "-"):
        raise SprintError("--html needs the name of a file, such as report.html")
    if handle := find_if_any(Path.cwd()):
        handle.sync()
    if file or as_markdown:
        review = reports.render(handle, revisions, file, as_markdown=as_markdown)
    else:
        review = reports.review(handle, revisions)
    if as_json:
        print_json(review.report)
    elif as_markdown:
        click.echo(review.markdown.encode(), nl=False)
    elif file:
        _show_findings(review)
        output.say(f"Wrote {file}")
    else:
        show(review)
    return int(check and any(finding.kind in FAILING for finding in review.report.findings))


def show(review: Review) -> None:
    if review.landings:
        rows = (_row(commit, review.reverts.get(commit.id)) for commit in review.landings)
        output.table(rows, ("firing", "commit", "started", "took", "cost", "item"))
        output.say()
    _show_findings(review)


def _show_findings(review: Review) -> None:
    if review.findings:
        output.table(map(_finding_row, review.findings))
        output.say()
    landings = count(len(review.landings), "landing")
    output.say(f"{landings}, {count(len(review.findings), 'finding')}.")


def _row(commit: Commit, revert: Commit | None) -> tuple[str, ...]:
    start, end, usd = commit.started, commit.finished, commit.usd
    return (
        "?" if commit.firing is None else str(commit.firing),
        commit.id[:8],
        format_time(start or commit.time),
        format_duration((end - start).total_seconds()) if start and end else "",
        "unknown" if usd is None else dollars(usd),
        (commit.item or commit.subject) + (f" ({revert.way_of_undoing})" if revert else ""),
    )


def _finding_row(finding: Finding) -> tuple[output.Cell, ...]:
    text = output.styled(finding.text)
    text += output.styled("".join(f" {commit[:8]}" for commit in finding.commits), "dim")
    return output.styled(finding.kind, "red" if finding.kind in FAILING else "yellow"), text
