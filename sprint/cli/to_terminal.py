"""Output to a terminal, through rich. Text is never parsed as markup."""

import errno
import os
import sys
import termios
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from sprint.cli.styled import Styled
from sprint.system.debug import ignoring

_PIPE_WIDTH = 100_000


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Fail as `print` does. Rich would exit, even in the middle of a firing."""
        self.quiet = True
        raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))


@cache
def console() -> Console:
    width = None if sys.stdout.isatty() else _PIPE_WIDTH  # a pipe, with colours forced
    return _Console(markup=False, emoji=False, highlight=False, width=width)


def for_rich(text: Styled) -> Text:
    return Text.assemble(*text.parts)


def say(text: Styled) -> None:
    console().print(for_rich(text))


def hanging(label: Styled, text: Styled) -> None:
    indent = len(label.plain)
    for number, line in enumerate(for_rich(text).wrap(console(), console().width - indent)):
        line.rstrip()
        console().print(Text.assemble(" " * indent if number else for_rich(label), line))


def table(rows: Sequence[Sequence[Styled]], headers: Sequence[str]) -> None:
    grid = Table(box=None, show_header=bool(headers), pad_edge=False, header_style="bold")
    columns = headers or [""] * len(rows[0] if rows else "")
    for number, header in enumerate(columns, 1):
        grid.add_column(header, overflow="fold", no_wrap=number < len(columns))
    for row in rows:
        grid.add_row(*map(for_rich, row))
    console().print(grid)


def spinner(activity: str) -> AbstractContextManager[object]:
    return console().status(activity)


def live(get_lines: Callable[[], list[Styled]]) -> AbstractContextManager[object]:
    def draw() -> Group:
        lines = (line.parts for line in get_lines())
        return Group(*(Text.assemble(*parts, no_wrap=True, overflow="ellipsis") for parts in lines))

    return Live(console=console(), get_renderable=draw, transient=True)


@contextmanager
def without_echo() -> Iterator[None]:
    terminal = sys.stdout.fileno()
    if not _is_in_foreground(terminal):
        yield  # a background job that touched the terminal would be stopped
        return
    before = termios.tcgetattr(terminal)
    quiet = [*before[:3], before[3] & ~termios.ECHOCTL, *before[4:]]
    termios.tcsetattr(terminal, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        with ignoring("the terminal has been closed", termios.error):
            termios.tcsetattr(terminal, termios.TCSANOW, before)


def _is_in_foreground(terminal: int) -> bool:
    with ignoring("this is not our controlling terminal", OSError):
        return os.tcgetpgrp(terminal) == os.getpgrp()
    return False
