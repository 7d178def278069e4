"""Keeping jobs in their written order, although jitter delays them.

A job that gathers at 1:00 must still come before one that sends at 1:05. So a job with new times
takes the delay of the nearest other one. Where it cannot, the earlier jobs' delays are shortened.
"""

from datetime import timedelta

from msgspec.structs import replace

from sprint.loops import timing
from sprint.store.records import Loop
from sprint.store.repository import Repository

_NEAR = range(1, 31)  # minutes
_DAY = 24 * 60


def keep_order(repo: Repository, changed: set[str]) -> None:
    """Keep the loops in their order, after those with these IDs have got new times."""
    repo.assert_locked()
    loops = {loop.id: loop for loop in repo.state.loops() if loop.active and loop.cron}
    settled = [loop for loop in loops.values() if loop.id not in changed]
    to_check = [loop for loop in loops.values() if loop.id in changed]
    for loop in to_check:
        gaps = {x.id: min(_gap(x, loop), _gap(loop, x)) for x in settled}
        if near := [other for other in settled if gaps[other.id] in _NEAR]:
            _delay(repo, loop, timing.jitter_of(min(near, key=lambda other: gaps[other.id])))
    while to_check:
        loop = to_check.pop()
        for first, second in (p for x in loops.values() for p in ((x, loop), (loop, x))):
            lead = timing.jitter_of(first) - timing.jitter_of(second)
            if lead > 0 and _gap(first, second) <= lead:
                _delay(repo, first, timing.jitter_of(second))
                to_check.append(first)


def _delay(repo: Repository, loop: Loop, minutes: int) -> None:
    loop.cron = timing.delayed(loop.spec, minutes)
    repo.state.save_loop(replace(loop, watched_from=repo.clock()))


def _gap(first: Loop, second: Loop) -> int:
    """The fewest minutes from a run of one to a later run of the other, if that is near.

    A frequent job has no order with a rare one.
    """
    intervals = {min(timing.interval(loop.spec), timedelta(hours=1)) for loop in (first, second)}
    starts, ends = _minutes_of_day(first), _minutes_of_day(second)
    near = (gap for gap in _NEAR if any((minute + gap) % _DAY in ends for minute in starts))
    return next(near, _DAY) if len(intervals) == 1 else _DAY


def _minutes_of_day(loop: Loop) -> set[int]:
    minutes, hours = timing.base_expression(loop.spec).fields[:2]
    return {60 * hour + minute for hour in hours for minute in minutes}
