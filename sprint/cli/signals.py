"""Ctrl-C and other signals, for the commands that fire."""

import signal
from collections.abc import Callable
from types import FrameType

from sprint.api.firing import Controls


def catch_signals(controls: Controls, on_first: Callable[[], None] = lambda: None) -> None:
    """Install handlers that only set flags, so that no signal interrupts a landing.

    The first Ctrl-C lets running firings finish.
    """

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


def release_signals() -> None:
    """Let signals end the process again, once nothing fires."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
