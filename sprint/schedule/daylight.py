"""Refuse times that a daylight-saving change skips or repeats.

Cron runs such a time exactly once, but other schedulers do not.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from sprint.schedule.expression import Expression
from sprint.system.errors import SchedulerError

ClockChange = Literal["skips", "repeats"]
_DAYS_AHEAD = 370


def refuse(expression: Expression, now: datetime, scheduler: str, change: ClockChange) -> None:
    """Refuse a fixed time that the clock changes in this way within the next year."""
    for wall in _affected_times(now, change) if expression.fixed_time else ():
        if expression.matches(wall):
            raise SchedulerError(
                f"{scheduler} cannot keep `{expression.text}`: on {wall:%b %d} the clock "
                f"{change} {wall:%H:%M}; choose another hour, "
                'or set scheduler = "crontab"'
            )


def keeps_whole_hours(now: datetime) -> bool:
    """Whether the local offset from UTC is a whole number of hours all year."""
    return not any(_offset(day) % timedelta(hours=1) for day in _days(now))


def _affected_times(now: datetime, change: ClockChange) -> Iterator[datetime]:
    """The local times that are skipped, or that occur twice, in the next year."""
    for before, after in pairwise(_days(now)):
        if _offset(before) != _offset(after):
            start = before.astimezone().replace(tzinfo=None, second=0, microsecond=0)
            for wall in (start + timedelta(minutes=n) for n in range(-120, 27 * 60)):
                shift = wall.timestamp() - wall.replace(fold=1).timestamp()
                if shift and (shift > 0) == (change == "skips"):
                    yield wall


def _days(now: datetime) -> list[datetime]:
    return [now + timedelta(days=n) for n in range(_DAYS_AHEAD)]


def _offset(instant: datetime) -> timedelta:
    return instant.astimezone().utcoffset() or timedelta()
