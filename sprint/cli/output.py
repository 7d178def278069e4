"""Terminal output. Text is never parsed as markup, and control characters are removed."""

import os
import sys
import termios
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

from rich.console import Console
from rich.table import Table
from rich.text import Text

from sprint.api.handle import Handle
from sprint.results import FiringRecord
from sprint.system.clock import format_duration
from sprint.system.debug import ignoring
from sprint.system.text import print_error, printable

Cell = str | Text

_PIPE_WIDTH = 100_000
_STYLES = {
    "green": ("landed", "done", "ok", "all-clear", "ready"),
    "red": ("failed", "crashed", "problem", "error"),
    "yellow": ("parked", "held", "hold", "stalled", "paused", "warning", "cancelled"),
    "cyan": ("running", "partial"),
    "dim": ("skipped", "waiting"),
}


@cache
def console() -> Console:
    """Without a terminal nothing is wrapped or cut, so that output can be searched."""
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)


def styled(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def state(word: str, width: int = 0) -> Text:
    style = next((style for style, words in _STYLES.items() if word.strip() in words), "")
    return styled(word.ljust(width), style)


def duration(record: FiringRecord) -> str:
    if not record.finished:
        return ""
    return format_duration((record.finished - record.started).total_seconds())


def say(*parts: Cell) -> None:
    console().print(Text.assemble(*map(_text, parts)), soft_wrap=not console().is_terminal)


def say_if_elsewhere(handle: Handle) -> None:
    """After a commit, name its branch unless that is the one checked out here."""
    if branch := handle.other_branch:
        hint = "" if handle.name else " `sprint new BRANCH` gives a branch a sprint of its own."
        say(f"That is on the branch {branch}, which is not checked out here.{hint}")


def hanging(label: Text, text: Text) -> None:
    """A label, and text that wraps beside it."""
    lines = text.wrap(console(), console().width - len(label))
    for number, line in enumerate(lines):
        line.rstrip()
        say(" " * len(label) if number else label, line)


def working(activity: str) -> AbstractContextManager[object]:
    """A spinner for a step that takes a while."""
    return console().status(activity) if console().is_terminal else nullcontext()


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


def warn(*texts: str) -> None:
    for text in filter(None, texts):
        print_error(f"warning: {text}")


def table(rows: Iterable[Sequence[Cell]], headers: Sequence[str] = ()) -> None:
    """Print a table without borders. Its last column wraps when the terminal is narrow."""
    cells = [[_text(cell) for cell in row] for row in rows]
    if console().is_terminal:
        grid = Table(box=None, show_header=bool(headers), pad_edge=False, header_style="bold")
        columns = headers or [""] * len(cells[0] if cells else "")
        for number, header in enumerate(columns, 1):
            grid.add_column(header, overflow="fold", no_wrap=number < len(columns))
        for row in cells:
            grid.add_row(*row)
        console().print(grid)
        return
    lines = [list(headers)] if headers else []
    lines += [[cell.plain for cell in row] for row in cells]
    widths = [min(max(map(len, column)), 60) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _is_in_foreground(terminal: int) -> bool:
    with ignoring("this is not our controlling terminal", OSError):
        return os.tcgetpgrp(terminal) == os.getpgrp()
    return False


def _text(cell: Cell) -> Text:
    return styled(cell) if isinstance(cell, str) else cell
