"""What commands print, to a terminal or a pipe. Control characters are removed."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Protocol

from sprint.api.handle import Handle
from sprint.cli import to_pipe
from sprint.cli.styled import Styled
from sprint.results import FiringRecord
from sprint.system.clock import format_duration
from sprint.system.text import print_error, printable

Cell = str | Styled

_FORCING_COLOUR = {"FORCE_COLOR", "TTY_COMPATIBLE"}  # rich reads these variables
_STYLES = {
    "green": ("landed", "done", "ok", "all-clear", "ready"),
    "red": ("failed", "crashed", "problem", "error"),
    "yellow": ("parked", "held", "hold", "stalled", "paused", "warning", "cancelled"),
    "cyan": ("running", "partial"),
    "dim": ("skipped", "waiting"),
}


class Writer(Protocol):
    """The module `to_terminal` or `to_pipe`."""

    def say(self, text: Styled) -> None: ...

    def hanging(self, label: Styled, text: Styled) -> None:
        """Print a label, and text that wraps beside it."""

    def table(self, rows: Sequence[Sequence[Styled]], headers: Sequence[str]) -> None:
        """Print a table without borders. Its last column wraps when the terminal is narrow."""

    def spinner(self, activity: str) -> AbstractContextManager[object]: ...

    def live(self, get_lines: Callable[[], list[Styled]]) -> AbstractContextManager[object]:
        """Keep drawing these lines below whatever is printed."""

    def without_echo(self) -> AbstractContextManager[object]:
        """Hide a typed ^C, which would shift the live lines."""


@cache
def writer() -> Writer:
    if not (sys.stdout.isatty() or _FORCING_COLOUR & os.environ.keys()):
        return to_pipe
    from sprint.cli import to_terminal  # only here, since rich is slow to import

    return to_terminal if to_terminal.console().is_terminal else to_pipe


def is_terminal() -> bool:
    return writer() is not to_pipe


def styled(text: str, style: str = "") -> Styled:
    return Styled(((printable(text), style),))


def state(word: str, width: int = 0) -> Styled:
    style = next((style for style, words in _STYLES.items() if word.strip() in words), "")
    return styled(word.ljust(width), style)


def duration(record: FiringRecord) -> str:
    if not record.finished:
        return ""
    return format_duration((record.finished - record.started).total_seconds())


def say(*parts: Cell) -> None:
    writer().say(sum(map(_as_styled, parts), Styled()))


def say_if_elsewhere(handle: Handle) -> None:
    """After a commit, name its branch unless that is the one checked out here."""
    if branch := handle.other_branch:
        hint = "" if handle.name else " `sprint new BRANCH` gives a branch a sprint of its own."
        say(f"That is on the branch {branch}, which is not checked out here.{hint}")


def working(activity: str) -> AbstractContextManager[object]:
    """A spinner for a step that takes a while."""
    return writer().spinner(activity)


def warn(*texts: str) -> None:
    for text in filter(None, texts):
        print_error(f"warning: {text}")


def table(rows: Iterable[Sequence[Cell]], headers: Sequence[str] = ()) -> None:
    writer().table([[*map(_as_styled, row)] for row in rows], headers)


def _as_styled(cell: Cell) -> Styled:
    return styled(cell) if isinstance(cell, str) else cell
