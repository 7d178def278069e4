"""The burn-down as a line in a box of 100 by 100, with long pauses cut short."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

from sprint.report.burndown import Step
from sprint.report.page.axis import Axis

_CUT_WIDTH = 0.04  # as a share of the time that is drawn to scale
_MAX_CUT_WIDTHS = 0.5  # the largest share for all cuts together


@dataclass(frozen=True)
class Curve:
    path: str  # for SVG
    levels: list[tuple[float, int]]  # the height and count of each grid line
    cuts: list[tuple[float, float]]  # the place and width of each pause that is not to scale


def draw(steps: list[Step], longest_pause: float) -> Curve:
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
