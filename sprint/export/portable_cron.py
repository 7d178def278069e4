"""Rewrite cron expressions so that GitHub Actions and Kubernetes read them as cron does."""

from itertools import groupby, pairwise

from sprint.schedule.expression import Expression
from sprint.system.errors import SprintError
from sprint.system.patterns import regex

_DAY, _WEEKDAY = 2, 4
_STEP = regex(r"\*/[1-9]\d*")


def spelling(times: Expression) -> str:
    """Write the expression in numbers, with no nickname and no weekday 7."""
    words = [_field(times, index) for index in range(len(times.fields))]
    is_limited = [not times.is_any(_DAY), not times.is_any(_WEEKDAY)]
    if times.either_day and not all(is_limited):
        words[_DAY] = words[_WEEKDAY] = "*"
    elif all(is_limited) and not times.either_day:
        raise SprintError(
            f"in cron `{times.text}` must match both day and weekday, but on this platform "
            "either would do; make one of them a plain `*`"
        )
    return " ".join(words)


def shortest_gap(times: Expression) -> int:
    """The fewest minutes between two scheduled runs, assuming that it fires on consecutive days."""
    minutes, hours = times.fields[:2]
    run_times = [hour * 60 + minute for hour in hours for minute in minutes]
    return min(later - earlier for earlier, later in pairwise([*run_times, run_times[0] + 24 * 60]))


def _field(times: Expression, index: int) -> str:
    word, values = times.text.split()[index], times.fields[index]
    if times.is_any(index):
        return "*"
    if _STEP.fullmatch(word) and len(values) > 1 and index != _WEEKDAY:
        return word
    runs = groupby(enumerate(values), key=lambda pair: pair[1] - pair[0])
    return ",".join(_run([value for _, value in run]) for _, run in runs)


def _run(values: list[int]) -> str:
    return f"{values[0]}-{values[-1]}" if len(values) > 2 else ",".join(map(str, values))
