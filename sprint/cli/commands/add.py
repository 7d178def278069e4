import re
import sys

import click

from sprint.api import items
from sprint.api.handle import open_here
from sprint.backlog.model import MAX_BYTES
from sprint.cli.commands.list import say_how_to_build, show
from sprint.cli.common import (
    NotForAgents,
)
from sprint.system.errors import SprintError


@click.command("add", cls=NotForAgents)
@click.argument("words", metavar="TEXT", nargs=-1)
def command(words: tuple[str, ...]) -> None:
    """Add an item to the backlog, or one for each line of stdin."""
    from_stdin = words == ("-",) or not (words or sys.stdin.isatty())
    texts = _lines_of_stdin() if from_stdin else [" ".join(words)]
    handle = open_here()
    show(items.add(handle, texts))
    say_how_to_build(handle)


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
