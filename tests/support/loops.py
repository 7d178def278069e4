"""Loops in a test repository, driven by a clock that the test sets."""

from datetime import timedelta

from sprint.firing.context import Controls
from sprint.loops import lifetime, registry
from sprint.settings.loop_spec import LoopSpec
from sprint.system import clock
from sprint.triggers import loop_sync, scheduled_run
from tests.support.repo import report

DONE = report(status="done", summary="All is well.")


def create(repo, **spec):
    stored = repo.stored_sprint()
    with loop_sync.editing(stored):
        return registry.create(stored, LoopSpec(**spec))[0]


def loops(repo):
    return lifetime.catch_up(repo.repository())


def tick(repo, part, **later):
    """The scheduler's call for a loop's ID or for the sweep, after this much more time."""
    repo.later += timedelta(**later)
    scheduled_run.dispatch(repo.stored_sprint(), Controls(stopwatch=repo.stopwatch), part)


def set_clock(repo, instant):
    repo.later = instant - clock.now()


def outcomes(repo):
    return [record.outcome for record in repo.firings()]


def crontab_times(repo):
    """The expression of each of our lines, by the part that it fires."""
    lines = [line.split() for line in repo.crontab.decode().splitlines()]
    return {words[-1].partition("-")[2]: " ".join(words[:5]) for words in lines}
