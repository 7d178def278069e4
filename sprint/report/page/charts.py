"""The charts' time axis, and the burn-down as a line in a box of 100 by 100.

Instants are POSIX seconds, and places are percentages of the width.
"""

from datetime import datetime
from itertools import accumulate, pairwise
from math import ceil
from statistics import median_low

from msgspec import Struct

from sprint.report.burndown import Step
from sprint.report.runs import FiringSpan

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(minutes * _MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 3, 6, 12, 24)),
)
_LABEL_MARGIN = 4  # a label nearer to an edge than this would stick out
_CUT_WIDTH = 0.04  # as a share of the time that is drawn to scale
_MAX_CUT_WIDTHS = 0.5  # the largest share for all cuts together


class Axis(Struct, frozen=True):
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


def usual_length(runs: list[FiringSpan]) -> float:
    return median_low([(run.end - run.start).total_seconds() for run in runs] or [0])


def longest_pause(runs: list[FiringSpan]) -> float:
    """The longest idle time that is drawn to scale: far above the usual firing and wait."""
    waits = [0.0]
    for earlier, later in pairwise(runs):
        waits.append((later.start - earlier.end).total_seconds())
    return min(max(_MINUTE, 20 * usual_length(runs), 4 * median_low(waits)), 6 * _HOUR)


class Curve(Struct, frozen=True):
    path: str  # for SVG
    levels: list[tuple[float, int]]  # the height and count of each grid line
    cuts: list[tuple[float, float]]  # the place and width of each pause that is not to scale


def draw_curve(steps: list[Step], longest_pause: float) -> Curve:
    """Draw the burn-down, with long pauses cut short."""
    waits = [(later - earlier).total_seconds() for (earlier, _), (later, _) in pairwise(steps)]
    longest = max(longest_pause, min(waits, default=0))
    to_scale = max(sum(wait for wait in waits if wait <= longest), 1)
    cuts = [number for number, wait in enumerate(waits) if wait > longest]
    cut_width = to_scale * min(_CUT_WIDTH, _MAX_CUT_WIDTHS / max(len(cuts), 1))
    times = [0, *accumulate(cut_width if wait > longest else wait for wait in waits)]
    places = list(map(Axis(0, max(times[-1], 1e-3) * 1.02).place, times))
    top = max(1, *(left for _, left in steps))
    heights = [_height(left, top) for _, left in steps]
    moves = "".join(f"H{x}V{y}" for x, y in zip(places[1:], heights[1:], strict=True))
    return Curve(
        path=f"M0 {heights[0]}{moves}H100",
        levels=[(_height(level, top), level) for level in sorted({0, top // 2, top})],
        cuts=[(places[n], round(places[n + 1] - places[n], 3)) for n in cuts],
    )


def _height(left: int, top: int) -> float:
    return round(100 - 100 * left / top, 2)
