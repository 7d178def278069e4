"""Times and durations, as people write and read them."""

import re
from collections.abc import Callable
from datetime import datetime

from sprint.errors import SprintError

Clock = Callable[[], datetime]

_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def now() -> datetime:
    return datetime.now().astimezone()


def seconds(duration: str) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)([smhd])", duration)
    if not match or not float(match[1]):
        raise SprintError(f"{duration!r} is not a duration; write one like 90s, 5m, 2h or 7d")
    return float(match[1]) * _SECONDS_IN[match[2]]


def span(length: float) -> str:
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


def moment(time: datetime) -> str:
    return time.astimezone().strftime("%b %d %H:%M")
