"""Failures that are expected, and are shown without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SprintError(Exception):
    """Bad usage, settings or backlog. The message gives the cause, the place and the next step."""

    exit_code = 2


class MachineError(SprintError):
    """Git, the disk or the scheduler failed at something that ought to work."""

    exit_code = 1


class NotARepository(SprintError):
    """The folder is not in a usable git checkout."""


class OutsideRepository(NotARepository):
    """No folder above is a git checkout at all."""


class SettingsError(SprintError):
    """`sprint.toml` is missing or wrong, or names a branch that does not exist."""


class BacklogError(SprintError):
    """The backlog is missing or cannot be read."""


class SchedulerError(SprintError):
    """The scheduler is missing, or cannot run a job as asked."""


class SchedulerFailed(SchedulerError, MachineError):
    """The scheduler's own program failed."""


def explain(error: OSError) -> MachineError:
    place = f"{error.filename}: " if error.filename else ""
    return MachineError(f"{place}{error.strerror or error}; fix that and try again")


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the import of a library that is only installed on request."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SprintError(
            f"this needs the `{extra}` extra ({error.name} is not installed); in a clone of "
            f"sprint, run `pipx install --force '.[{extra}]'`, or the same with pip"
        ) from None


def suggest(word: str, known: Iterable[str]) -> str:
    """The next step after a misspelt name: the nearest one, or else all of them."""
    import difflib

    choices = sorted(known)
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(choices)}"
