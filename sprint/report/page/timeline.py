"""Laying firings out by time and worker, in panels that share one scale."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from math import ceil, inf

from msgspec import Struct
from msgspec.structs import replace

from sprint.report.overview import Overview
from sprint.report.page import charts
from sprint.report.page.charts import Axis
from sprint.report.runs import FiringSpan
from sprint.store.records import Outcome
from sprint.system.clock import format_time

_BARS_IN_A_LANE = 40  # more would be too narrow to point at
_LONGEST_BAR = 3600  # seconds, or 20 usual firings; a machine that slept makes longer ones


class Bar(Struct, frozen=True):
    run: FiringSpan
    lane: int
    start: float
    end: float  # as drawn

    @property
    def is_cut(self) -> bool:
        return self.end < self.run.end.timestamp()


class Band(Struct, frozen=True):
    kind: str  # "hold" or "gap"
    start: float
    end: float
    text: str


class Panel(Struct, frozen=True):
    title: str
    axis: Axis
    lanes: dict[int, list[Bar]]
    bands: list[Band]
    pause: float  # the idle seconds that are left out before it
    pause_kinds: list[str]  # the kinds of the bands in that idle time


def panels(overview: Overview) -> list[Panel]:
    """Oldest first. A long pause starts a new panel, and so does a lane that is full."""
    bands, found = _bands(overview), []
    last_end: float | None = None
    for stretch in _stretches(_bars(overview.runs), charts.longest_pause(overview.runs)):
        start, end = stretch[0].start, max(bar.end for bar in stretch)
        pause = None if last_end is None else Axis(last_end, start)
        for part in _parts(stretch, start, end):
            if bars := [bar for bar in stretch if part.touches(bar.start, bar.end)]:
                found.append(_panel(part, bars, bands, pause))
                pause = None
        last_end = end
    return _on_one_scale(found)


def _on_one_scale(found: list[Panel]) -> list[Panel]:
    """The longest panel fills the width, and the others take their share of it."""
    lengths = [panel.axis.end - panel.axis.start for panel in found]
    longest = max(lengths, default=1)
    return [
        replace(panel, axis=replace(panel.axis, width=100 * length / longest))
        for panel, length in zip(found, lengths, strict=True)
    ]


def _bars(runs: list[FiringSpan]) -> list[Bar]:
    """A firing has its worker's lane where that is known and free, else the first free one."""
    longest = max(_LONGEST_BAR, 20 * charts.usual_length(runs))
    latest = max((run.end.timestamp() for run in runs), default=0)
    busy_until: dict[int, float] = {}
    bars = []
    for run in runs:
        start, end = run.start.timestamp(), run.end.timestamp()
        end = min(latest if run.outcome == Outcome.RUNNING else end, start + longest)
        wanted = count(1) if run.worker is None else count(run.worker)
        lane = next(lane for lane in wanted if busy_until.get(lane, -inf) <= start)
        busy_until[lane] = end
        bars.append(Bar(run, lane, start, end))
    return bars


def _stretches(bars: list[Bar], longest_pause: float) -> list[list[Bar]]:
    stretches: list[list[Bar]] = []
    end = -inf
    for bar in bars:
        if bar.start - end > longest_pause:
            stretches.append([])
        stretches[-1].append(bar)
        end = max(end, bar.end)
    return stretches


def _parts(stretch: list[Bar], start: float, end: float) -> Iterator[Axis]:
    # The margin leaves room for a firing of no length, and for a hold that has just begun.
    length = max(end - start, 1) * 1.02
    parts = ceil(max(Counter(bar.lane for bar in stretch).values()) / _BARS_IN_A_LANE)
    for number in range(parts):
        yield Axis(start + length * number / parts, start + length * (number + 1) / parts)


def _panel(part: Axis, bars: list[Bar], bands: list[Band], pause: Axis | None) -> Panel:
    lanes: dict[int, list[Bar]] = {}
    for bar in sorted(bars, key=lambda bar: bar.lane):
        lanes.setdefault(bar.lane, []).append(bar)
    first, last = charts.local(part.start), charts.local(min(part.end, max(b.end for b in bars)))
    since = f"{first:%a} {format_time(first)}"
    until = f"{last:%H:%M}" if last.date() == first.date() else format_time(last)
    in_pause = {band.kind for band in bands if pause and pause.touches(band.start, band.end)}
    return Panel(
        title=since if format_time(first) == format_time(last) else f"{since} – {until}",
        axis=part,
        lanes=lanes,
        bands=[band for band in bands if part.touches(band.start, band.end)],
        pause=pause.end - pause.start if pause else 0,
        pause_kinds=sorted(in_pause),
    )


def _bands(overview: Overview) -> list[Band]:
    holds = [
        Band("hold", hold.start.timestamp(), hold.end.timestamp() if hold.end else inf, hold.reason)
        for hold in overview.holds
    ]
    return holds + [
        Band("gap", gap.during[0].timestamp(), gap.during[1].timestamp(), gap.text)
        for gap in overview.findings
        if gap.during
    ]
