"""Progress output: one line for each ended firing, and a live line for each worker."""

import os
import sys
import threading
import time
from contextlib import ExitStack
from typing import Self

from msgspec.structs import replace

from sprint.api import inbox
from sprint.api.firing import Controls
from sprint.api.handle import Handle
from sprint.cli import output
from sprint.cli.signals import catch_signals
from sprint.cli.styled import Styled
from sprint.results import FiringRecord, Idle, Outcome
from sprint.settings.message_kinds import MessageKind
from sprint.system.clock import format_duration
from sprint.system.debug import ignoring
from sprint.system.text import count, dollars, one_line

_INDENT = 10
_FINISHING = "Finishing what is running. Ctrl-C again stops now and keeps the work."
_SHOWN_WITH_FIRING = (MessageKind.FAILED, MessageKind.RESULT)


class Display(ExitStack):
    def __init__(self, handle: Handle | None = None) -> None:
        """With a handle, the commands in a reason name their sprint."""
        super().__init__()
        self._handle = handle
        self.ended: list[FiringRecord] = []
        self._running: dict[int, tuple[FiringRecord, str, float]] = {}
        self._lock = threading.Lock()
        self._waiting = ""
        self._live = False
        self._interrupted = False
        self.controls = Controls(on_activity=self._observe, on_end=self._end, on_wait=self._wait)

    def __enter__(self) -> Self:
        catch_signals(self.controls, self._on_first_interrupt)
        self.enter_context(output.writer().without_echo())
        return self

    def _wait(self, idle: Idle) -> None:
        if idle.reason == self._waiting:
            return
        self._waiting, hold = idle.reason, idle.hold
        if hold and self.ended and self.ended[-1].outcome == Outcome.HELD:  # that line said why
            idle = Idle.held(replace(hold, reason="on hold"))
        reason = self._handle.spelt(idle.reason) if self._handle else idle.reason
        self._say("waiting", output.styled(f"{reason}; Ctrl-C leaves"))

    def follow_inbox(self, handle: Handle) -> None:
        """Print inbox messages as they arrive, until this display is closed."""
        seen, is_over = inbox.last_number(handle), threading.Event()

        def follow() -> None:
            nonlocal seen
            is_last = False
            while not is_last:
                newest = inbox.last_number(handle)
                if is_last := is_over.wait(0.5):  # lag, so the firing's line prints first
                    newest = inbox.last_number(handle)
                for number, message in inbox.after(handle, seen).items():
                    if number <= newest and message.kind not in _SHOWN_WITH_FIRING:
                        self._say(message.kind, output.styled(message.text))
                seen = newest

        (thread := threading.Thread(target=follow)).start()
        self.callback(thread.join)
        self.callback(is_over.set)

    def _observe(self, record: FiringRecord, activity: str) -> None:
        with self._lock:
            known = self._running.get(record.id)
            self._running[record.id] = (record, activity, known[2] if known else time.monotonic())
            self._waiting = ""
            if not (known or _can_redraw()):
                self._say("started", _title(record))
            elif not (known or self._live):
                self._live = True
                self.enter_context(output.writer().live(self._lines))

    def _end(self, record: FiringRecord) -> None:
        with self._lock:
            self._running.pop(record.id, None)
            self.ended.append(record)
            self._say(record.outcome, _title(record) + _facts(record))
            has_result = record.kind != "item" and not record.reason
            result = one_line(record.summary, 400) if has_result else ""
            flags = [f"look: {flag}" for flag in record.flags]
            asks = record.question and f"asks: {record.question}"
            reason = "" if asks and record.outcome == "parked" else record.reason
            reason = self._handle.sibling(record.sprint).spelt(reason) if self._handle else reason
            for line in filter(None, (result, reason, record.pull_request, *flags, asks)):
                self._say("", output.styled(line))

    def _on_first_interrupt(self) -> None:
        """Runs in a signal handler, where ordinary printing could deadlock."""
        self._interrupted = True
        if self._running and not self._live:
            try:
                os.write(2, f"{_FINISHING}\n".encode())
            except OSError:  # the terminal is gone, and a signal handler must not log
                return

    def _say(self, state: str, text: Styled) -> None:
        with ignoring("a closed terminal must not fail a firing", OSError):
            output.writer().hanging(output.state(f"{state} ".ljust(_INDENT)), text)

    def _lines(self) -> list[Styled]:
        running = sorted(self._running.copy().values(), key=lambda entry: entry[0].worker)
        lines = [_live_line(*entry) for entry in running]
        if lines and self._interrupted:
            lines.append(output.styled(_FINISHING, "yellow"))
        return lines


def _can_redraw() -> bool:
    """A pipe cannot, even where colours are forced."""
    return output.is_terminal() and sys.stdout.isatty()


def _live_line(record: FiringRecord, activity: str, began: float) -> Styled:
    worker = output.styled(f"worker {record.worker}".ljust(_INDENT), "cyan")
    title = output.styled(f"#{record.id} {one_line(record.item, 24)}")
    doing = output.styled(f"  {format_duration(int(time.monotonic() - began))}  {activity}", "dim")
    return worker + title + doing


def _title(record: FiringRecord) -> Styled:
    attempt = f", attempt {record.attempt}" if record.attempt > 1 else ""
    continues = f", continuing #{record.continues}" if record.continues else ""
    return output.styled(f"#{record.id} {record.item}{attempt}{continues}")


def _facts(record: FiringRecord) -> Styled:
    usd = "" if record.usd is None else dollars(record.usd)
    repairs = count(len(record.repairs), "repair") if record.repairs else ""
    facts = (record.commit[:8], output.duration(record), usd, repairs)
    return output.styled("".join(f"  {fact}" for fact in facts if fact), "dim")
