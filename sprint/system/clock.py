"""Times and durations, as people write and read them."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta

from sprint.system.errors import SprintError
from sprint.system.patterns import regex

Clock = Callable[[], datetime]

_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_UNITS = {"w": 7 * 86400, **_SECONDS_IN}
_PART = regex(r"(\d{1,6}(?:\.\d+)?)([smhdw])")
_DURATION = regex(rf"(?:{_PART.pattern}){{1,5}}")
_UNIT_WORDS = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?"
_SPOKEN_PART = regex(rf"(\d+(?:\.\d+)?|an? |half an? ) ?({_UNIT_WORDS})(?![a-z])", re.I)
SPOKEN_DURATION = rf"{_SPOKEN_PART.pattern}(?:(?: and |, | )?{_SPOKEN_PART.pattern}){{0,4}}"
_SKEW = timedelta(minutes=10)  # by which working clocks may differ
_FAR = timedelta(days=180)
_DAY_AND_TIME = regex(r"(?:([a-z]+) )?(?:at )?(\d\d?)(?::(\d\d))? ?([ap]m)?")
_LAST_YEAR = 3000  # so that any duration can be added to a time
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def now() -> datetime:
    return datetime.now().astimezone()


def is_in_future(instant: datetime | None, now: datetime) -> bool:
    """Whether a time that should have passed was recorded by a clock that was far ahead."""
    return instant is not None and instant > now + _SKEW


def seconds(duration: str) -> float:
    parts = _PART.findall(duration) if _DURATION.fullmatch(duration) else []
    if not (total := sum(float(amount) * _UNITS[unit] for amount, unit in parts)):
        raise SprintError(f"{duration!r} is not a duration; write one like 90s, 5m, 1h30m or 7d")
    return total


def short_duration(words: str) -> str:
    """A duration such as "an hour and 30 minutes" as "1h30m". Other text stays as it is."""
    if not re.fullmatch(SPOKEN_DURATION, words, re.IGNORECASE):
        return words
    amounts = {"a": "1", "h": "0.5"}
    parts = _SPOKEN_PART.findall(words.lower())
    return "".join(amounts.get(amount[0], amount) + unit[0] for amount, unit in parts)


def parse_time(text: str, now: datetime) -> datetime:
    """A time as people type it, in local time unless it has an offset."""
    words = short_duration(" ".join(text.lower().split()).removeprefix("in "))
    try:
        if _DURATION.fullmatch(words):
            return now + timedelta(seconds=seconds(words))
        if (found := _DAY_AND_TIME.fullmatch(words)) and (found[3] or found[4]):
            day, hour, minute, half = found.groups()
            if half and not 1 <= int(hour) <= 12:
                raise ValueError(hour)
            hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
            return _next_time(day or "", time(hours, int(minute or 0)), now)
        if (time_given := datetime.fromisoformat(text.strip())).year > _LAST_YEAR:
            raise ValueError(text)
        return time_given.astimezone()
    except (ValueError, OverflowError):
        raise SprintError(
            f"{text[:80]!r} is not a time; write one like 15:00, 'tomorrow 3pm', 'friday 9:30', "
            "'2030-01-31 07:00' or 8h"
        ) from None


def _next_time(day: str, wanted: time, now: datetime) -> datetime:
    days = [now.astimezone().date() + timedelta(n) for n in range(8)]
    times = [datetime.combine(each, wanted).astimezone() for each in days]
    if day in ("today", "tomorrow"):
        return times[day == "tomorrow"]
    for each, instant in zip(days, times, strict=True):
        weekday = _WEEKDAYS[each.weekday()]
        if instant > now and day in ("", "at", weekday, weekday[:3]):
            return instant
    raise ValueError(day)


def format_duration(length: float) -> str:
    """A number of seconds in its two largest units, such as `1h 5m`."""
    if length < 10:
        return f"{round(length, 1):g}s"
    parts: list[str] = []
    left = round(length)
    for unit, size in _SECONDS_IN.items():
        amount, left = divmod(left, size)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return " ".join(parts[:2]).strip()


def format_time(instant: datetime) -> str:
    """With the year if it is over half a year away."""
    is_far = abs(instant - now()) > _FAR
    return instant.astimezone().strftime("%b %d %Y %H:%M" if is_far else "%b %d %H:%M")
