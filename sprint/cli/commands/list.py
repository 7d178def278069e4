"""`list` and `add`, and the table of items that other commands print too."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from sprint import results
from sprint.api.handle import Handle, open_here
from sprint.api.items import add, read, read_from
from sprint.backlog.model import MAX_BYTES, ItemState
from sprint.cli import output
from sprint.cli.common import NotForAgents, json_option, print_json
from sprint.system.errors import SprintError
from sprint.system.text import count, one_line

_FIRST_ITEMS = 8


@click.command("list")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--all", "show_done", is_flag=True, help="Show done items too.")
@json_option
def command(file: Path | None, show_done: bool, as_json: bool) -> None:
    """Show how a backlog is read. With FILE it needs no repository."""
    listing = read_from(file) if file else read(open_here())
    items = listing.items
    if as_json:
        print_json(items=items, warnings=listing.warnings)
        return
    show([item for item in items if show_done or item.state != ItemState.DONE], items)
    output.say(results.tally(results.count_states(items)))
    output.warn(*listing.warnings, *listing.checkout_warnings)


@click.command("add", cls=NotForAgents)
@click.argument("words", metavar="TEXT", nargs=-1)
def add_items(words: tuple[str, ...]) -> None:
    """Add an item to the backlog, or one for each line of stdin."""
    from_stdin = words == ("-",) or not (words or sys.stdin.isatty())
    texts = _lines_of_stdin() if from_stdin else [" ".join(words)]
    handle = open_here()
    show(add(handle, texts))
    say_how_to_build(handle)


def show(items: list[results.ItemResult], among: Iterable[results.ItemResult] = ()) -> None:
    """If these items, or those that they are among, have several files, each names its own."""
    has_files = len({item.file for item in (*items, *among)}) > 1
    places = (f"{Path(i.file).name}:{i.line}" if has_files else str(i.line) for i in items)
    rows = [(p, output.state(i.state), _describe(i)) for p, i in zip(places, items, strict=True)]
    if rows:
        output.table(rows, ("line", "state", "item"))


def show_first(items: list[results.ItemResult]) -> str:
    """Show the first items that are not done. Returns the totals, and where to see any others."""
    to_show = [item for item in items if item.state != ItemState.DONE]
    show(to_show[:_FIRST_ITEMS], items)
    more = "; `sprint list` shows them all" if len(to_show) > _FIRST_ITEMS else ""
    return (results.tally(results.count_states(items)) or "no item yet") + more


def show_added(handle: Handle, added: list[results.ItemResult]) -> None:
    show(added)
    output.say(f"Added {count(len(added), 'item')} to {added[0].file}." if added else "")
    say_how_to_build(handle)


def say_how_to_build(handle: Handle) -> None:
    output.say_if_elsewhere(handle)
    if not handle.is_scheduled:
        output.say(handle.spelt("`sprint run` builds now, and `sprint start` while you are away."))


def _describe(item: results.ItemResult) -> output.Cell:
    text = output.styled(item.name)
    if item.description:
        description = one_line(item.description, max(20, 58 - len(item.name)))
        text += output.styled(f" — {description}", "dim")
    if item.reason:
        style = "yellow" if item.state == ItemState.PARKED else "dim"
        text += output.styled(f"  [{item.reason}]", style)
    return text


def _lines_of_stdin() -> list[str]:
    try:
        lines = sys.stdin.buffer.read(MAX_BYTES + 1).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise SprintError("stdin is not UTF-8; convert it with `iconv -t UTF-8`") from None
    for number, line in enumerate(lines, 1):
        if re.match(r"#+ |\s+[-*+] ", line):
            raise SprintError(
                f"stdin:{number}: headings and sub-bullets are not items; put them in the backlog"
            )
    return lines
