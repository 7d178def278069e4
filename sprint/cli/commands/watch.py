"""`watch` and `monitor`, which wait for events."""

import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

import click
import msgspec

from sprint.api import watchers
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.cli.common import INTERRUPTED, NotForAgents, json_option, print_json
from sprint.cli.loop_options import warn_of_trouble
from sprint.cli.progress import Display
from sprint.results import Outcome, Watcher, WatchKind, WatchSpec
from sprint.settings import loop_spec
from sprint.settings.loop_spec import LoopSpec
from sprint.system import process
from sprint.system.clock import format_duration, format_time, seconds
from sprint.system.errors import SprintError
from sprint.system.text import count, one_line

_MIN_GAP = 1


@click.group("watch")
def command() -> None:
    """Wait for a file, a command, a date, a page or a mail."""


@command.command("add", cls=NotForAgents)
@click.option("--title", required=True, metavar="T", help="What is being waited for.")
@click.option("--kind", required=True, type=click.Choice(get_args(WatchKind)), metavar="K")
@click.option("--path", metavar="P", help="For file_exists and file_mtime.")
@click.option("--command", metavar="C", help="For shell: it fires when this exits 0.")
@click.option("--date", metavar="D", help="For date_reached, such as 'friday 9:00'.")
@click.option("--url", metavar="U", help="For url_changed.")
@click.option("--query", metavar="Q", help="For gmail_search, such as 'from:ann invoice'.")
@click.option("--imap", metavar="ACCOUNT", help="A Gmail address, or imaps://USER@HOST/MAILBOX.")
@click.option("--password-command", metavar="C", help="Prints that account's password.")
@click.option("--force", is_flag=True, help="Accept a mail query without a sender.")
@click.option("--cadence", metavar="30m", help="How often to check.")
@click.option("--expires", metavar="30d", help="Give up after this long, or this long past --date.")
@click.option("--timeout", metavar="60s", help="The longest that a check may take.")
@click.option("--escalate", metavar="TEXT", help="The message for the inbox.")
@click.option("--item", "--reopen", metavar="ITEM", help="This item waits, and is then reopened.")
@click.option("--add-item", metavar="TEXT", help="Then add this item to the backlog.")
@click.option("--prompt", metavar="TEXT", help="Then give this prompt to an agent.")
@json_option
def add(force: bool, as_json: bool, **given: str | None) -> None:
    """Add a watcher. It fires once, and calls no agent until then.

    K is file_exists, file_mtime, shell, date_reached, url_changed or gmail_search.
    """
    handle = open_here(or_personal=True).main
    fields = {name: value for name, value in given.items() if value is not None}
    spec = msgspec.convert(fields, WatchSpec)
    watcher, is_new = watchers.add(handle, spec, Path.cwd(), force=force)
    if as_json:
        print_json(**watchers.summary(watcher), created=is_new)
        return
    output.say("Added this watcher:" if is_new else "This watcher is there already:")
    _show(watcher)
    warn_of_trouble(handle, [])


@command.command("list")
@json_option
def list_watchers(as_json: bool) -> None:
    """Show the watchers that have yet to fire."""
    live = watchers.live(open_here(or_personal=True))
    if as_json:
        print_json(watchers=[watchers.summary(watcher) for watcher in live])
        return
    for watcher in live:
        _show(watcher)
    if not live:
        output.say("No watchers; `sprint watch add` makes one.")


@command.command("delete", cls=NotForAgents)
@click.argument("watcher", metavar="ID")
def delete(watcher: str) -> None:
    """Delete a watcher, by its ID or title."""
    deleted = watchers.delete(open_here(or_personal=True), watcher)
    output.say(f"Deleted watcher {deleted.id} ({deleted.spec.title}).")


@command.command("sweep", cls=NotForAgents)
@click.option("--all", "everything", is_flag=True, help="Check every one, whatever its cadence.")
def sweep_now(everything: bool) -> None:
    """Check the watchers that are due, as the scheduler does."""
    if watchers.is_disabled():
        return
    handle = open_here(or_personal=True).main
    with Display() as progress:
        progress.follow_inbox(handle)
        watchers.check(handle, progress.controls, ignore_cadence=everything)
    if output.is_terminal():
        output.say(f"{count(len(watchers.live(handle)), 'watcher')} left.")


@click.command("monitor", cls=NotForAgents, context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND", nargs=-1, required=True)
@click.option("--match", default="", metavar="REGEX", help="Only the lines that match.")
@click.option("--prompt", default="", metavar="TEXT", help="The prompt to send with the lines.")
@click.option("--agent", default="", metavar="NAME", help="The agent or profile that gets it.")
@click.option("--gap", default="30s", show_default=True, help="The least time between firings.")
@click.option("--timeout", default="1h", show_default=True, help="End the command after this long.")
def monitor(
    words: tuple[str, ...], match: str, prompt: str, agent: str, gap: str, timeout: str
) -> int:
    """Turn a running command's lines, and its exit, into firings.

    \b
    sprint monitor --match ERROR --prompt "Find the cause" -- tail -F app.log

    Without --prompt the lines go to the inbox, and no agent is called.
    """
    handle = open_here(or_personal=True).main
    name = one_line(f"monitor {shlex.join(words)}", 40)
    task = LoopSpec(name, every=gap, prompt=prompt, agent=agent, mode="bg" if prompt else "remind")
    loop_spec.check(task)
    gap_seconds = max(seconds(gap), _MIN_GAP)
    argv, pattern = _argv(words), _regex(match)
    wanted = watchers.Monitor(argv, Path.cwd(), task, pattern, gap_seconds, seconds(timeout))
    with Display() as progress:
        ending = watchers.monitor(handle, progress.controls, wanted)
    if progress.controls.closing.is_set():
        return INTERRUPTED
    output.say(f"Stopped after {timeout}." if ending.stopped else f"The command {ending}.")
    return int(any(record.outcome == Outcome.FAILED for record in progress.ended))


def _show(watcher: Watcher) -> None:
    spec = watcher.spec
    cadence = format_duration(max(seconds(spec.cadence), 60))
    last = f", last at {format_time(watcher.checked)}" if watcher.checked else ""
    actions = (
        "tells the inbox",
        spec.item and f"opens {spec.item}",
        spec.add_item and f"adds {one_line(spec.add_item, 40)!r}",
        spec.prompt and f"prompts {one_line(spec.prompt, 40)!r}",
    )
    output.say(output.styled(watcher.id, "cyan"), "  ", output.styled(spec.title, "bold"))
    rows = [
        ("  when", watchers.condition(spec)),
        ("  then", ", ".join(filter(None, actions))),
        ("  checks", "" if spec.date else f"every {cadence}{last}"),
        ("  error", watcher.error),
        ("  expires", format_time(watcher.expires)),
    ]
    output.table(row for row in rows if row[1])


def _argv(words: tuple[str, ...]) -> list[str]:
    if shutil.which(words[0]):
        return list(words)
    if len(words) == 1 and " " in words[0]:
        return process.shell(words[0])
    raise SprintError(f"`{words[0]}` is not a program on PATH; give the command after `--`")


def _regex(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise SprintError(f"--match {pattern!r}: {error}; write a Python regex") from None
