"""What every command that fires does around its firings."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from sprint.firing.context import Controls
from sprint.notify import outbox
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.errors import SprintError
from sprint.triggers import loop_sync, tick


@contextmanager
def attendance(
    project: Project,
    on_end: Callable[[FiringRecord], None],
    on_first_interrupt: Callable[[], None] = lambda: None,
) -> Iterator[Controls]:
    """Controls that obey signals, and that see to notifications and each firing's follow-ups."""

    def ended(record: FiringRecord) -> None:
        on_end(record)
        if project.state.standing().requests:
            _tidy(project)

    _catch_signals(controls := Controls(ended=ended), on_first_interrupt)
    before = project.state.standing()
    with outbox.sending(project):
        yield controls
    after = project.state.standing()
    if (after.undelivered, after.resend) != (before.undelivered, before.resend):
        _tidy(project)  # after ALL CLEAR only a sweep is left to try again


def _tidy(project: Project) -> None:
    with suppress(SprintError), tick.errors_to_inbox(project):
        loop_sync.tidy(project)


def _catch_signals(controls: Controls, on_first: Callable[[], None]) -> None:
    """Signals only set flags, so none can cut a landing in two. A first Ctrl-C lets work finish."""

    def on_signal(number: int, _frame: FrameType | None) -> None:
        if number == signal.SIGINT and not controls.closing.is_set():
            on_first()
        else:
            controls.stop.set()
        controls.closing.set()

    signal.signal(signal.SIGINT, on_signal)
    signal.signal(signal.SIGTERM, on_signal)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under `nohup`
        signal.signal(signal.SIGHUP, on_signal)
