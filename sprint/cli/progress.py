"""What `fire` and `run` show: a line for each ended firing, and a live one for each worker."""

import time
from contextlib import ExitStack, suppress

from rich.console import Group
from rich.live import Live
from rich.text import Text

from sprint.cli import output
from sprint.clock import span
from sprint.firing.budget import dollars
from sprint.firing.plan import Idle
from sprint.records import FiringRecord
from sprint.text import one_line


class Progress(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.ended: list[FiringRecord] = []
        self._running: dict[int, tuple[FiringRecord, str, float]] = {}
        self._waiting = ""
        self._live = False

    def observe(self, record: FiringRecord, activity: str) -> None:
        known = self._running.get(record.id)
        self._running[record.id] = (record, activity, known[2] if known else time.monotonic())
        self._waiting = ""
        if known:
            return
        if not output.console().is_terminal:
            self._say(output.state("started", 10), _title(record))
        elif not self._live:
            self._live = True
            console = output.console()
            self.enter_context(Live(console=console, get_renderable=self._lines, transient=True))

    def result(self, result: FiringRecord | Idle) -> None:
        if isinstance(result, Idle):
            return
        self._running.pop(result.id, None)
        self.ended.append(result)
        self._say(output.state(result.outcome, 10), _title(result), _facts(result))
        for line in (result.reason, *(f"look: {flag}" for flag in result.flags)):
            if line:
                self._say(" " * 10, line)

    def waiting(self, idle: Idle) -> None:
        if idle.reason != self._waiting:
            self._waiting = idle.reason
            self._say(output.state("waiting", 10), idle.reason)

    def _say(self, *parts: output.Cell) -> None:
        with suppress(OSError):  # a closed terminal must not fail a firing
            output.say(*parts)

    def _lines(self) -> Group:
        lines = []
        for record, activity, began in sorted(
            self._running.copy().values(), key=lambda r: r[0].worker
        ):
            line = Text.assemble(
                output.styled(f"worker {record.worker}".ljust(10), "cyan"),
                output.styled(f"#{record.id} {one_line(record.item, 24)}"),
                output.styled(f"  {span(int(time.monotonic() - began))}  {activity}", "dim"),
                no_wrap=True,
                overflow="ellipsis",
            )
            lines.append(line)
        return Group(*lines)


def duration(record: FiringRecord) -> str:
    return span((record.finished - record.started).total_seconds()) if record.finished else ""


def _title(record: FiringRecord) -> str:
    return f"#{record.id} {record.item}" + (
        f", attempt {record.attempt}" if record.attempt > 1 else ""
    )


def _facts(record: FiringRecord) -> Text:
    facts = (record.commit[:8], duration(record), "" if record.usd is None else dollars(record.usd))
    return output.styled("".join(f"  {fact}" for fact in facts if fact), "dim")
