from pathlib import Path

import click
import msgspec

from sprint.cli import output
from sprint.cli.common import json_option, print_json
from sprint.planning.budget import dollars
from sprint.remote import sharing
from sprint.report import findings, history, markdown, overview
from sprint.report.findings import FAILING
from sprint.report.history import Commit, History
from sprint.report.overview import Overview
from sprint.report.summary import summarise
from sprint.results import Finding
from sprint.store.project import Project
from sprint.system.clock import format_duration, format_time
from sprint.system.debug import ignoring
from sprint.system.errors import NotARepository, SprintError
from sprint.system.text import count


@click.command("report")
@click.argument("revisions", metavar="[RANGE]", nargs=-1)
@click.option("--check", is_flag=True, help="Exit 1 on a duplicate or a repeated ALL CLEAR.")
@click.option("--html", "file", metavar="FILE", help="Write a page with the timeline and diffs.")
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
    if project := _local_project():
        sharing.sync_briefly(project)
    past = history.load(Path.cwd(), revisions)
    found = findings.find(past)
    gathered = overview.gather(past, found) if file or as_markdown else None
    if gathered and file:
        _write_page(gathered, project, Path(file))
    if as_json:
        print_json(**msgspec.structs.asdict(summarise(past, found)))
    elif gathered and as_markdown:
        click.echo(markdown.render(gathered).encode(), nl=False)
    elif gathered:
        _show_findings(gathered.history.landings, gathered.findings)
        output.say(f"Wrote {file}")
    else:
        show(past, found)
    return int(check and any(finding.kind in FAILING for finding in found))


def _local_project() -> Project | None:
    with ignoring("a bare clone has no project, and needs none", NotARepository):
        if (project := Project.find(Path.cwd())).has_state:
            return project
    return None


def show(past: History, found: list[Finding]) -> None:
    if landings := past.landings:
        reverts = past.reverts()
        rows = (_row(commit, reverts.get(commit.id)) for commit in landings)
        output.table(rows, ("firing", "commit", "started", "took", "cost", "item"))
        output.say()
    _show_findings(landings, found)


def _show_findings(landings: list[Commit], found: list[Finding]) -> None:
    if found:
        output.table(map(_finding_row, found))
        output.say()
    output.say(f"{count(len(landings), 'landing')}, {count(len(found), 'finding')}.")


def _write_page(gathered: Overview, project: Project | None, file: Path) -> None:
    from sprint.report.page.render import render

    text = render(gathered, project)
    try:
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise SprintError(f"{file}: {error.strerror}; give --html a file you can write") from None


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
    text.append(output.styled("".join(f" {commit[:8]}" for commit in finding.commits), "dim"))
    return output.styled(finding.kind, "red" if finding.kind in FAILING else "yellow"), text
