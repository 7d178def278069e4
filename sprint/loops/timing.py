"""When a loop fires. All of this is arithmetic on a time that is passed in."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice, pairwise

from sprint.schedule import expression
from sprint.schedule.expression import Expression
from sprint.schedule.protocol import ON_TIME
from sprint.settings.loop_spec import LoopSpec
from sprint.store.records import Loop
from sprint.system.clock import format_time, is_in_future
from sprint.system.text import count, digest

MIN_WAKE, MAX_WAKE = 60, 3600
AFTER_FAILURE = timedelta(minutes=10)

_MAX_JITTER = 30  # minutes
_WARM_CACHE = 270  # the longest delay that surely finds the five-minute prompt cache warm
_JUST_COLD = 330
_QUARTERS = (0, 15, 30, 45)


def base_expression(spec: LoopSpec) -> Expression:
    """A periodic loop's expression, before jitter."""
    return expression.parse(spec.cron) if spec.cron else expression.every(spec.every)[0]


def interval(spec: LoopSpec) -> timedelta:
    """The shortest time between two of the loop's scheduled runs."""
    return _interval_of(base_expression(spec).text)


@cache
def _interval_of(text: str) -> timedelta:
    runs = islice(expression.parse(text).after(datetime(2001, 1, 1, tzinfo=UTC), UTC), 61)
    return min((later - earlier for earlier, later in pairwise(runs)), default=timedelta(days=1))


def jittered(spec: LoopSpec, seed: str) -> str:
    return delayed(spec, int(digest(seed), 16) % (_MAX_JITTER + 1))


def jitter_of(loop: Loop) -> int:
    """In minutes."""
    plain = base_expression(loop.spec)
    return expression.parse(loop.cron or plain.text).fields[0][0] - plain.fields[0][0]


def delayed(spec: LoopSpec, wanted: int) -> str:
    """Delay every run by up to these minutes. Runs stay in their hour, so no date changes."""
    plain = base_expression(spec)
    most = min(interval(spec) // timedelta(minutes=2), _MAX_JITTER, 59 - plain.fields[0][-1])
    offset = min(wanted, most) if spec.jitter else 0
    minutes = ",".join(str(minute + offset) for minute in plain.fields[0])
    return f"{minutes} {plain.text.partition(' ')[2]}" if offset else plain.text


def wake_delay(wanted: float) -> timedelta:
    """Clamp the requested delay, and shorten it if it would only just miss the prompt cache."""
    delay = min(max(wanted, MIN_WAKE), MAX_WAKE)
    return timedelta(seconds=_WARM_CACHE if _WARM_CACHE < delay <= _JUST_COLD else delay)


def next_firing(loop: Loop, now: datetime) -> datetime | None:
    if loop.ended or loop.paused or not loop.active:
        return None
    if _is_wrongly_dated(loop, now):
        return now
    return loop.due or (next(expression.parse(loop.cron).after(now), None) if loop.cron else None)


def is_due(loop: Loop, now: datetime) -> bool:
    """Whether a firing is due, not counting a run that is scheduled for this minute."""
    if loop.ended or loop.paused or not loop.active:
        return False
    if _is_wrongly_dated(loop, now):
        return True
    if loop.due or not loop.cron or loop.spec.missed == "skip":
        return loop.due is not None and loop.due <= now
    last = loop.last_run or loop.since
    return is_in_future(last, now) or next(expression.parse(loop.cron).after(last)) <= now - ON_TIME


def _is_wrongly_dated(loop: Loop, now: datetime) -> bool:
    """Whether it is due later than a wakeup or a retry can be, which only a wrong clock does."""
    is_as_asked = loop.spec.at and not loop.firings
    return not is_as_asked and is_in_future(loop.due, now + timedelta(seconds=MAX_WAKE))


def sweep_expression(minutes: Iterable[int], dates: Iterable[datetime], now: datetime) -> str:
    """The sweep's expression: every quarter of an hour, these minutes, and each date's minute."""
    chosen = {*_QUARTERS, *minutes}
    for date in dates:
        if date < now + ON_TIME:  # its minute may pass before the scheduler is updated
            return "* * * * *"
        chosen.add((date + timedelta(seconds=59.999999)).astimezone().minute)
    step = next((n for n in (1, 2, 3, 5, 15) if chosen == set(range(0, 60, n))), None)
    listed = ",".join(map(str, sorted(chosen)))
    return f"{'*' if step == 1 else f'*/{step}' if step else listed} * * * *"


def schedule_of(spec: LoopSpec) -> str:
    if spec.is_periodic:
        return base_expression(spec).text
    return f"at {spec.at}" if spec.at else "self-paced"


def schedule_in_words(loop: Loop) -> str:
    if not loop.spec.is_periodic:
        return "once" if loop.spec.at else "self-paced"
    late = jitter_of(loop)
    return expression.in_words(base_expression(loop.spec)) + (f" (+{late}m jitter)" if late else "")


def end_in_words(loop: Loop) -> str:
    spec = loop.spec
    ends = [
        loop.expires
        and not spec.at
        and format_time(loop.expires) + " with one last firing" * loop.fires_on_expiry,
        spec.firings and f"after {count(spec.firings, 'firing')}",
        spec.until_command and f"when `{spec.until_command}` succeeds",
        spec.is_self_paced and "when the agent is done",
        spec.at and "after it",
    ]
    return ", or ".join(end for end in ends if end and isinstance(end, str)) or "never"
