import os
import time
from collections.abc import Iterable

import click

from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.cli.progress import duration
from sprint.planning import budget
from sprint.report import transcript
from sprint.report.listing import firing_records, firing_result
from sprint.report.transcript import Line, Reader
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Outcome, Spend
from sprint.system.clock import format_time
from sprint.system.errors import SprintError, suggest
from sprint.system.text import one_line, printable

_MAX_DIFF = 1_000_000
_POLL = 0.2
_STEP_COLOURS = {"does": "cyan", "sees": "bright_black"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("log")
@click.argument("wanted", metavar="[ID]", default="")
@click.option("-f", "--follow", is_flag=True, help="Show output as it comes, while firings run.")
@json_option
def command(wanted: str, follow: bool, as_json: bool) -> None:
    """List every firing, or show one with its transcript and diff.

    ID is a firing's number, or the name of an item or a loop for its latest firing.
    """
    project = open_project(or_personal=True)
    records = [_chosen(firing_records(project), wanted)] if wanted else firing_records(project)
    if as_json:
        print_json(firings=[firing_result(project, record) for record in records])
    elif not records:
        output.say("No firings yet; `sprint fire` makes the first.")
    elif follow and wanted:
        _follow(project, records[0])
    elif follow:
        _follow_all(
            project, next((r for r in records if r.outcome == Outcome.RUNNING), records[-1])
        )
    elif wanted:
        _show_one(project, records[0])
    else:
        output.table(map(_row, records), ("id", "started", "ended", "outcome", "item"))


def _chosen(records: list[FiringRecord], wanted: str) -> FiringRecord:
    matches = [record for record in records if wanted.removeprefix("#") == str(record.id)]
    if matches := matches or [record for record in records if wanted in (record.item, record.loop)]:
        return matches[-1]
    names = {record.item for record in records[-20:]}
    fix = suggest(wanted, names) if names and not wanted.isdigit() else "`sprint log` lists them"
    raise SprintError(f"there is no record of firing {wanted}; {fix}")


def _row(record: FiringRecord) -> tuple[output.Cell, ...]:
    text = output.styled(record.item)
    text.append(output.styled(record.reason and f": {one_line(record.reason, 200)}", "dim"))
    text.append(output.styled("".join(f"  [look: {flag}]" for flag in record.flags), "yellow"))
    ended = f"{record.finished.astimezone():%H:%M} {duration(record)}" if record.finished else ""
    return str(record.id), format_time(record.started), ended, output.state(record.outcome), text


def _show_one(project: Project, record: FiringRecord) -> None:
    _show_facts(project, record)
    if prompt := transcript.prompt_of(project, record):
        _heading("Prompt")
        click.echo(prompt)
    _show_lines(Reader(project, record).read(is_over=True), "")
    if change := project.git.resolve(f"{record.commit or record.work}^{{commit}}"):
        _heading("Diff" if record.commit else "Diff, which has not landed")
        for line in printable(project.git.patch_of(change, _MAX_DIFF)).split("\n"):
            _echo(line, _DIFF_COLOURS.get(line[:1]))


def _show_facts(project: Project, record: FiringRecord) -> None:
    logs, agent = project.logs_of(record.id), record.agent and f", by {record.agent}"
    spend = Spend(record.usd, record.tokens, 1, int(record.cost_is_incomplete))
    facts: list[tuple[str, output.Cell]] = [
        ("firing", f"{record.id}, attempt {record.attempt}{agent}"),
        ("item", record.item),
        ("outcome", output.state(record.outcome)),
        ("reason", record.reason),
        ("continues", f"the work of firing {record.continues}" if record.continues else ""),
        *(("repair", f"after {failure}") for failure in record.repairs),
        *(("look", flag) for flag in record.flags),
        *(("denied", call) for call in record.denials),
        ("started", format_time(record.started)),
        ("took", duration(record)),
        ("cost", budget.describe(spend) if record.called else ""),
        ("summary", one_line(record.summary)),
        ("change", (change := record.commit[:12] or record.kept_work) and f"git show {change}"),
        ("request", record.pull_request),
        ("logs", str(logs) if logs.exists() else ""),
    ]
    output.table((name, value) for name, value in facts if value)


def _follow_all(project: Project, record: FiringRecord) -> None:
    while True:
        _follow(project, record)
        time.sleep(_POLL)  # in which `run` claims the next
        if not (later := firing_records(project, record.id + 1)):
            return
        record = later[0]


def _follow(project: Project, record: FiringRecord) -> None:
    output.say(output.styled(f"#{record.id} {record.item}", "bold"))
    if project.is_foreign(record):
        output.say("It ran in another clone, which has its logs.\n")
        return
    reader, section = Reader(project, record), ""
    while record.outcome == Outcome.RUNNING:
        section = _show_lines(reader.read(is_over=False), section)
        time.sleep(_POLL)
        record = firing_records(project, record.id)[0]
    _show_lines(reader.read(is_over=True), section)
    output.say("\n", output.state(record.outcome, 10), record.reason or record.commit[:8], "\n")


def _show_lines(lines: Iterable[Line], section: str) -> str:
    for line in lines:
        if line.section != section:
            _heading(section := line.section)
        _echo(line.text, _STEP_COLOURS.get(line.step))
    return section


def _heading(title: str) -> None:
    output.say(output.styled(f"\n── {title} ".ljust(60, "─"), "bold"))


def _echo(line: str, colour: str | None) -> None:
    """Not through rich, which is too slow for a log of megabytes."""
    is_plain = not colour or os.environ.get("NO_COLOR")
    click.echo(line if is_plain else click.style(line, fg=colour))
