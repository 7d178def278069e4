"""Five-field cron expressions, meaning what they mean to Debian's cron."""

import heapq
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from operator import contains

from msgspec import Struct

from sprint.system.clock import seconds
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError
from sprint.system.patterns import regex

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 7, _WEEKDAYS),
)
_SIZES = (60, 24, 31, 12, 7)
_PART = regex(r"(?:\*|(\w{1,4})-(\w{1,4}))(?:/(\d{1,4}))?|(\w{1,4})", re.ASCII)
_MAX_LENGTH = 400
_EVEN_INTERVALS = {
    1: "* * * * *",
    **{n: f"*/{n} * * * *" for n in (2, 3, 4, 5, 6, 10, 12, 15, 20, 30)},
    60: "0 * * * *",
    **{60 * n: f"0 */{n} * * *" for n in (2, 3, 4, 6, 8, 12)},
    24 * 60: "0 0 * * *",
    7 * 24 * 60: "0 0 * * 0",
}


class Expression(Struct, frozen=True):
    text: str
    fields: tuple[tuple[int, ...], ...]  # the values of minute, hour, day, month and weekday
    either_day: bool  # day and weekday are ORed, unless one of them starts with `*`
    fixed_time: bool  # neither minute nor hour starts with `*`

    @property
    def is_hourly(self) -> bool:
        """Whether every field except the minute matches any value."""
        return all(map(self.is_any, range(1, 5)))

    def is_any(self, field: int) -> bool:
        return len(self.fields[field]) == _SIZES[field]

    def matches(self, wall: datetime) -> bool:
        values = (wall.minute, wall.hour, wall.day, wall.month, wall.isoweekday() % 7)
        minute, hour, day, month, weekday = map(contains, self.fields, values)
        return (
            minute and hour and month and (day or weekday if self.either_day else day and weekday)
        )

    def after(self, start: datetime, zone: tzinfo | None = None) -> Iterator[datetime]:
        """The scheduled times after `start`, in the zone or else in local time."""
        last = start.timestamp()
        for instant in self._instants(start, zone):
            if instant > last:
                last = instant
                yield datetime.fromtimestamp(instant, UTC).astimezone(zone)

    def _instants(self, start: datetime, zone: tzinfo | None) -> Iterator[float]:
        """Cron's daylight-saving rules: a fixed time runs once, a wildcard follows the clock."""
        # If the clock is about to go back, local times before `start` occur again.
        soon = datetime.fromtimestamp(start.timestamp() + 7200, UTC).astimezone(zone)
        begin = min(_wall(start, zone), _wall(soon, zone) - timedelta(hours=2))
        repeats: list[float] = []
        for wall in self._wall_times(begin):
            first, second = (wall.replace(tzinfo=zone, fold=n).timestamp() for n in (0, 1))
            while repeats and repeats[0] < first:
                yield repeats.pop(0)
            if first <= second:
                yield first
                repeats += [second] if first < second and not self.fixed_time else []
            elif self.fixed_time:
                yield _end_of_gap(wall, zone)

    def _wall_times(self, begin: datetime) -> Iterator[datetime]:
        """Yield matching local times.

        croniter gets only plain lists and naive times, since it agrees with cron on those.
        """
        minute, hour, day, month, weekday = (",".join(map(str, field)) for field in self.fields)
        days = [(day, "*"), ("*", weekday)] if self.either_day else [(day, weekday)]
        lines = [f"{minute} {hour} {day} {month} {weekday}" for day, weekday in days]
        return heapq.merge(*(_iterate(line, begin) for line in lines))


@lru_cache(maxsize=64)
def parse(text: str) -> Expression:
    words = _NICKNAMES.get(text.strip(), text).lower().split()
    try:
        if len(words) != len(_FIELDS) or len(text) > _MAX_LENGTH:
            raise ValueError("it needs five fields: minute, hour, day, month and weekday")
        values = [_values(word, *field) for word, field in zip(words, _FIELDS, strict=True)]
    except ValueError as error:
        raise SprintError(
            f"{text[:_MAX_LENGTH]!r} is not a cron expression: {error}; "
            "`*/5 * * * *` is every 5 minutes"
        ) from None
    values[4] = {weekday % 7 for weekday in values[4]}
    wild = [word.startswith("*") for word in words]
    expression = Expression(
        " ".join(words),
        tuple(tuple(sorted(field)) for field in values),
        either_day=not (wild[2] or wild[4]),
        fixed_time=not (wild[0] or wild[1]),
    )
    if not next(expression.after(datetime(2000, 1, 1, tzinfo=UTC), UTC), None):
        raise SprintError(f"{text!r} names a date that never comes; correct its day or month")
    return expression


def every(duration: str) -> tuple[Expression, float]:
    """The nearest interval that cron can keep evenly, and its real length in seconds."""
    wanted = seconds(duration) / 60
    minutes = min(_EVEN_INTERVALS, key=lambda interval: (abs(interval - wanted), -interval))
    return parse(_EVEN_INTERVALS[minutes]), minutes * 60


def _values(word: str, name: str, low: int, high: int, names: tuple[str, ...]) -> set[int]:
    def number(text: str) -> int:
        value = names.index(text) + low if text in names else int(text) if text.isdigit() else -1
        if not low <= value <= high:
            raise ValueError(f"the {name} {text!r} is not within {low}-{high}")
        return value

    values: set[int] = set()
    for part in word.split(","):
        match = _PART.fullmatch(part)
        if not match:
            raise ValueError(f"cron does not know the {name} {part!r}")
        first, last = match[4] or match[1] or str(low), match[4] or match[2] or str(high)
        if number(first) > number(last) or int(match[3] or 1) == 0:
            raise ValueError(f"the {name} {part!r} never matches")
        values.update(range(number(first), number(last) + 1, int(match[3] or 1)))
    return values


def _iterate(line: str, begin: datetime) -> Iterator[datetime]:
    from croniter import CroniterBadDateError, croniter

    times = croniter(line, begin, day_or=False, max_years_between_matches=45)
    with ignoring("the expression matches no later time", CroniterBadDateError):
        while True:
            yield times.get_next(datetime)


def _wall(time: datetime, zone: tzinfo | None) -> datetime:
    return time.astimezone(zone).replace(tzinfo=None)


def _end_of_gap(wall: datetime, zone: tzinfo | None) -> float:
    wall = wall.replace(tzinfo=zone)
    while wall.timestamp() > wall.replace(fold=1).timestamp():
        wall += timedelta(minutes=1)
    return wall.timestamp()


def in_words(expression: Expression) -> str:
    minute, hour, day, month, weekday = expression.text.split()
    if expression.either_day:  # the library would say that both must match
        either = (f"{minute} {hour} {day} {month} *", f"{minute} {hour} * {month} {weekday}")
        return "; and ".join(map(_describe, either))
    return _describe(expression.text)


def _describe(text: str) -> str:
    from cron_descriptor import ExpressionDescriptor, Options  # slow, and seldom needed

    options = Options()
    options.use_24hour_time_format, options.locale_code = True, "en_US"
    words: str = ExpressionDescriptor(text, options).get_description()
    return words[0].lower() + words[1:]
