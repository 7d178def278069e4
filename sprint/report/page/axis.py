"""A chart's time axis. Instants are POSIX seconds, and places are percentages of the width."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from math import ceil
from statistics import median_low

from sprint.report.runs import Run

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(minutes * _MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 3, 6, 12, 24)),
)
_LABEL_MARGIN = 4  # a label nearer to an edge than this would stick out


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    width: float = 100  # where its end is drawn

    def place(self, instant: float) -> float:
        share = (instant - self.start) / (self.end - self.start)
        return round(self.width * min(max(share, 0), 1), 3)

    def touches(self, start: float, end: float) -> bool:
        return start < self.end and (end > self.start or start >= self.start)

    def labels(self, most: int) -> list[tuple[float, str]]:
        """Round local times, with their places. The whole width has room for `most` of them."""
        least = (self.end - self.start) * 100 / self.width / most
        step = next((step for step in _STEPS if step >= least), ceil(least / _DAY) * _DAY)
        offset = local(self.start).utcoffset()
        first = self.start + -(self.start + (offset.total_seconds() if offset else 0)) % step
        form = "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < _DAY else "%b %d"
        instants = range(round(first), ceil(self.end), step)
        found = ((self.place(instant), local(instant).strftime(form)) for instant in instants)
        return [label for label in found if _LABEL_MARGIN <= label[0] <= 100 - _LABEL_MARGIN]


def local(instant: float) -> datetime:
    return datetime.fromtimestamp(instant).astimezone()


def usual_length(runs: list[Run]) -> float:
    return median_low([(run.end - run.start).total_seconds() for run in runs] or [0])


def longest_pause(runs: list[Run]) -> float:
    """The longest idle time that is drawn to scale: far above the usual firing and wait."""
    waits = [0.0]
    for earlier, later in pairwise(runs):
        waits.append((later.start - earlier.end).total_seconds())
    return min(max(_MINUTE, 20 * usual_length(runs), 4 * median_low(waits)), 6 * _HOUR)
