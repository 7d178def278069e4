"""Options and guards that several commands share."""

import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import click
import msgspec

from sprint.errors import SprintError
from sprint.firing.context import Controls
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


def catch_signals(controls: Controls, on_first: Callable[[], None] = lambda: None) -> None:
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
