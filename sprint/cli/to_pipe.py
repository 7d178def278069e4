"""Output to a pipe or a file. Nothing is coloured, wrapped or cut, so that it can be searched."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from sprint.cli.styled import Styled

_MAX_PADDED = 60


def say(text: Styled) -> None:
    _print(text.plain)


def hanging(label: Styled, text: Styled) -> None:
    lines = (line.rstrip() for line in text.plain.split("\n"))
    indented_line = "\n" + " " * len(label.plain)
    _print(label.plain + indented_line.join(lines))


def table(rows: Sequence[Sequence[Styled]], headers: Sequence[str]) -> None:
    lines = [list(headers)] if headers else []
    lines += [[cell.plain for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _MAX_PADDED) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def spinner(activity: str) -> AbstractContextManager[object]:
    return nullcontext()


def live(get_lines: Callable[[], list[Styled]]) -> AbstractContextManager[object]:
    return nullcontext()


def without_echo() -> AbstractContextManager[object]:
    return nullcontext()


def _print(text: str) -> None:
    """Print with one write, so that another thread's line cannot get in between."""
    print(f"{text}\n", end="", flush=True)
