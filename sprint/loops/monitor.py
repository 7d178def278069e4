"""A monitor: the lines of a running command become firings, in batches and at a capped rate."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct, field

from sprint.branch.view import read_view_without_backlog
from sprint.firing import lifecycle
from sprint.firing.context import Controls
from sprint.firing.task import Task
from sprint.loops.choose import if_ready, task_for
from sprint.planning.assignment import Idle
from sprint.settings.loop_spec import LoopSpec
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import FiringRecord, Outcome, SprintState
from sprint.store.stored_sprint import StoredSprint
from sprint.store.supervised_commands import supervised
from sprint.system import process
from sprint.system.secrets import Secrets
from sprint.system.text import count, printable
from sprint.tasks.loop import LoopRun

_FIRST_LINES, _LAST_LINES, _LINE_WIDTH = 20, 80, 500
_BURST = 0.2  # seconds to wait for more lines after the first


class Monitor(Struct, frozen=True):
    argv: Sequence[str]
    directory: Path
    task: LoopSpec
    match: re.Pattern[str]
    gap: float  # the least number of seconds from one firing's end to the next
    limit: float


class _Batch(Struct):
    """The first and the last lines that have come since the last firing."""

    first: list[str] = []
    last: deque[str] = field(default_factory=lambda: deque(maxlen=_LAST_LINES))
    size: int = 0

    def add(self, line: str) -> None:
        (self.first if self.size < _FIRST_LINES else self.last).append(line)
        self.size += 1

    def __str__(self) -> str:
        left_out = self.size - len(self.first) - len(self.last)
        gap = [f"[{count(left_out, 'line')} left out]"] if left_out else []
        return "\n".join([*self.first, *gap, *self.last])


class _Stream:
    def __init__(self, monitor: Monitor) -> None:
        self.changed = threading.Condition()
        self.batch = _Batch()
        self.is_over = False
        self._monitor = monitor
        self._secrets = Secrets.guessed_from(os.environ)

    def follow(
        self, controls: Controls, marker: str, started: Callable[[int], None]
    ) -> process.Exit:
        limit, listen, is_closing = self._monitor.limit, self._on_output, controls.closing.is_set
        watch = process.Watch(
            limit, limit, listen, listen, marker, is_closing, started, controls.stopwatch
        )
        env = {**os.environ, "PYTHONUNBUFFERED": "1"}
        command = process.Command(self._monitor.argv, self._monitor.directory, env)
        ending = None
        try:
            return (ending := process.run(command, watch))
        finally:
            with self.changed:
                if ending and not ending.stopped:
                    self.batch.add(f"[the command {ending}]")
                self.is_over = True
                self.changed.notify()

    def next_batch(self, not_before: float) -> str:
        """Wait for the next batch. It is empty once the command has ended and no lines are left."""
        with self.changed:
            self.changed.wait_for(lambda: self.batch.size or self.is_over)
            self.changed.wait_for(lambda: self.is_over, max(not_before - time.monotonic(), _BURST))
            taken, self.batch = self.batch, _Batch()
        return str(taken)

    def _on_output(self, data: bytes) -> None:
        lines = printable(self._secrets.mask_bytes(data).decode(errors="replace")).split("\n")
        wanted = [line for line in lines if line.strip() and self._monitor.match.search(line)]
        with self.changed:
            for line in wanted:
                self.batch.add(line[:_LINE_WIDTH])
            self.changed.notify()


def run(sprint: StoredSprint, controls: Controls, monitor: Monitor) -> process.Exit:
    """Run the monitor until its command exits or its time limit passes."""
    stream, name, result = _Stream(monitor), os.urandom(4).hex(), ""
    with supervised(sprint.repo) as supervision, ThreadPoolExecutor(1, "monitor") as thread:
        following, not_before = thread.submit(stream.follow, controls, *supervision), 0.0
        try:
            while lines := stream.next_batch(not_before):
                result = _fire(sprint, controls, LoopRun(name, monitor.task, lines, result))
                not_before = time.monotonic() + monitor.gap
        except BaseException:
            controls.closing.set()
            raise
    return following.result()


def _fire(sprint: StoredSprint, controls: Controls, run: LoopRun) -> str:
    """Fire one batch and return the latest result. Lines that no agent handled go to the inbox."""

    def choose() -> Task | Idle:
        return if_ready(sprint, task_for(sprint, read_view_without_backlog(sprint), run))

    name = run.spec.name
    ended: FiringRecord | Idle = Idle(SprintState.IDLE, "the monitor was interrupted")
    while not controls.closing.is_set():
        ended = lifecycle.fire(sprint, controls, choose)
        if isinstance(ended, Idle) or ended.outcome != Outcome.PARTIAL:
            break
    if isinstance(ended, Idle) or not ended.outcome.is_success:
        text = f"{name}: nothing was done about this ({ended.reason}):\n{run.data}"
        sprint.repo.announce(MessageKind.MONITOR, text)
        return run.last_result
    if run.spec.only_relays:
        sprint.repo.announce(MessageKind.MONITOR, f"{name}: {ended.summary}")
    elif ended.summary not in ("", run.last_result):
        sprint.repo.announce(MessageKind.RESULT, f"{name}: {ended.summary}")
    return ended.summary
