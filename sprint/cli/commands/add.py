import re
import sys

import click

from sprint.api import Sprint
from sprint.backlog.model import MAX_BYTES
from sprint.cli.commands.list import say_how_to_build, show
from sprint.cli.common import open_project
from sprint.planning.actions import refuse_inside_firing
from sprint.system.errors import SprintError


@click.command("add")
@click.argument("words", metavar="TEXT", nargs=-1)
def command(words: tuple[str, ...]) -> None:
    """Add an item to the backlog, or one for each line of stdin."""
    refuse_inside_firing()
    from_stdin = words == ("-",) or not (words or sys.stdin.isatty())
    texts = _lines_of_stdin() if from_stdin else [" ".join(words)]
    project = open_project()
    show(Sprint(project).add(*texts))
    say_how_to_build(project)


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
