"""Options and guards that several commands share."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import FrameType

import click
import msgspec

from sprint.errors import SprintError
from sprint.project import Project

INTERRUPTED = 130

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def open_project() -> Project:
    return Project.open(Path.cwd())


def print_json(**fields: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(fields), indent=2))


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def refuse_inside_firing() -> None:
    if firing := os.environ.get("SPRINT_FIRING"):
        raise SprintError(
            f"refused inside firing {firing}: an agent may not fire or schedule; "
            "propose further work under `followups` in its outcome file"
        )


class Interrupts:
    """Signals only set flags, so none can cut a landing in two."""

    def __init__(self, stop: threading.Event) -> None:
        self.received = False
        self._stop = stop
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under `nohup`
            signal.signal(signal.SIGHUP, self._on_signal)

    def _on_signal(self, number: int, _frame: FrameType | None) -> None:
        if number == signal.SIGINT and not self.received:
            self.received = True
            with suppress(OSError):
                os.write(
                    2, b"\nFinishing what is running. Ctrl-C again stops now and keeps the work.\n"
                )
        else:
            self.received = True
            self._stop.set()
