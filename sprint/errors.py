"""Failures that are expected, and are shown without a traceback."""

from collections.abc import Iterable


class SprintError(Exception):
    """Bad usage, settings or backlog. The message gives the cause, the place and the next step."""

    exit_code = 2


class MachineError(SprintError):
    """Git, the disk or the scheduler failed at something that ought to work."""

    exit_code = 1


def suggest(word: str, known: Iterable[str]) -> str:
    """The next step after a misspelt name: the nearest one, or else all of them."""
    import difflib

    choices = sorted(known)
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(choices)}"
