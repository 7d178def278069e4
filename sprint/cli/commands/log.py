"""`log` and `inbox`: what has happened."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

import click

from sprint.api import inbox, log
from sprint.api.handle import Handle, open_here
from sprint.cli import output
from sprint.cli.common import json_option, print_json
from sprint.results import FiringRecord, Outcome, Spend, describe_spend
from sprint.system.clock import format_time
from sprint.system.text import count, one_line, printable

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
    handle = open_here(or_personal=True)
    records = [log.find(handle, wanted)] if wanted else log.records(handle)
    if as_json:
        print_json(firings=[log.result(handle, record) for record in records])
    elif not records:
        output.say(handle.spelt("No firings yet; `sprint fire` makes the first."))
    elif follow and wanted:
        _follow(handle, records[0])
    elif follow:
        running = (record for record in records if record.outcome == Outcome.RUNNING)
        _follow_all(handle, next(running, records[-1]))
    elif wanted:
        _show_one(handle, records[0])
    else:
        names = log.sprint_names(handle) if not handle.name else {}
        rows = (_row(record, names.get(record.sprint, "")) for record in records)
        output.table(rows, ("id", "started", "ended", "outcome", "item"))


@click.command("inbox")
@click.option("--all", "show_read", is_flag=True, help="Show messages that were read, too.")
@json_option
def show_inbox(show_read: bool, as_json: bool) -> None:
    """Read what the sprint has to tell you.

    Showing messages marks them as read. --json prints all of them and marks none.
    """
    messages = inbox.check(open_here(or_personal=True), mark_read=not as_json)
    if as_json:
        print_json(messages=messages)
    elif shown := [message for message in messages if show_read or not message.read]:
        output.table((format_time(m.time), output.state(m.kind), m.text) for m in shown)
    elif messages:
        earlier = count(len(messages), "read message")
        output.say(f"Nothing new; `sprint inbox --all` shows {earlier}.")
    else:
        output.say("No messages.")


def _row(record: FiringRecord, sprint: str) -> tuple[output.Cell, ...]:
    text = output.styled(f"{sprint}: {record.item}" if sprint else record.item)
    text += output.styled(record.reason and f": {one_line(record.reason, 200)}", "dim")
    text += output.styled(_evidence(record) and f" ({record.evidence})", "dim")
    text += output.styled("".join(f"  [look: {flag}]" for flag in record.flags), "yellow")
    took = output.duration(record)
    ended = f"{record.finished.astimezone():%H:%M} {took}" if record.finished else ""
    return str(record.id), format_time(record.started), ended, output.state(record.outcome), text


def _evidence(record: FiringRecord) -> str:
    return record.evidence if record.outcome.is_success else ""


def _show_one(handle: Handle, record: FiringRecord) -> None:
    _show_facts(handle, record)
    if record.old_tests_output:
        _heading("The old tests, on the new source")
        click.echo(record.old_tests_output)
    reader = log.reader(handle, record)
    if prompt := reader.prompt():
        _heading("Prompt")
        click.echo(prompt)
    _show_lines(reader.read(is_over=True), "")
    if (diff := log.diff(handle, record)) is not None:
        _heading("Diff" if record.commit else "Diff, which has not landed")
        for line in printable(diff).split("\n"):
            _echo(line, _DIFF_COLOURS.get(line[:1]))


def _show_facts(handle: Handle, record: FiringRecord) -> None:
    logs, agent = Path(log.result(handle, record).logs), record.agent and f", by {record.agent}"
    spend = Spend(record.usd, record.tokens, 1, int(record.cost_is_incomplete))
    facts: list[tuple[str, output.Cell]] = [
        ("firing", f"{record.id}, attempt {record.attempt}{agent}"),
        ("item", record.item),
        ("outcome", output.state(record.outcome)),
        ("reason", handle.sibling(record.sprint).spelt(record.reason)),
        ("evidence", _evidence(record)),
        ("old tests", record.old_tests or ""),
        ("revises", f"what firing {record.revises} landed" if record.revises else ""),
        ("continues", f"the work of firing {record.continues}" if record.continues else ""),
        *(("repair", f"after {failure}") for failure in record.repairs),
        *(("look", flag) for flag in record.flags),
        *(("denied", call) for call in record.denials),
        ("started", format_time(record.started)),
        ("took", output.duration(record)),
        ("cost", describe_spend(spend) if record.called else ""),
        ("summary", one_line(record.summary)),
        *(("asks", line) for line in record.question.splitlines()),
        *(("decided", text) for text in record.decisions),
        *(("remark", text) for text in record.remarks),
        *(("proposes", text) for text in (*record.followups, *record.proposed_items)),
        ("change", (change := record.commit[:12] or record.kept_work) and f"git show {change}"),
        ("request", record.pull_request),
        ("logs", str(logs) if logs.exists() else ""),
        *(("file", str(file.path)) for file in log.evidence_files(handle, record)),
    ]
    output.table((name, value) for name, value in facts if value)


def _follow_all(handle: Handle, record: FiringRecord) -> None:
    while True:
        _follow(handle, record)
        time.sleep(_POLL)  # in which `run` claims the next
        if not (later := log.records(handle, record.id + 1)):
            return
        record = later[0]


def _follow(handle: Handle, record: FiringRecord) -> None:
    output.say(output.styled(f"#{record.id} {record.item}", "bold"))
    reader, section = log.reader(handle, record), ""
    if reader.is_foreign:
        output.say("It ran in another clone, which has its logs.\n")
        return
    while record.outcome == Outcome.RUNNING:
        section = _show_lines(reader.read(is_over=False), section)
        time.sleep(_POLL)
        record = log.records(handle, record.id)[0]
    _show_lines(reader.read(is_over=True), section)
    output.say("\n", output.state(record.outcome, 10), record.reason or record.commit[:8], "\n")


def _show_lines(lines: Iterable[log.Line], section: str) -> str:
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
