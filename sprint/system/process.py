"""Running other people's programs: with time limits, in bounded memory, leaving nothing behind."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from enum import Enum, StrEnum, auto
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from sprint.system import descendants, files
from sprint.system.clock import format_duration
from sprint.system.debug import log
from sprint.system.patterns import regex

Listener = Callable[[bytes], object]

_MAX_LINE = 4_000_000  # a longer line is passed on in pieces
_MAX_STARTS = 4
_MAX_CAPTURED = 8_000_000
_POLL = 0.05
_MAY_END_EARLY = regex(r"\bexit\b(?! 0)|\bset -\w*e")
_ENDS_IN_SUCCESS = regex(r"(?:^|\|\||;)\s*(?:true|:|exit 0|echo\b[^&|;]*)[\s;]*$")
# A hook or an alias that starts sprint leaves these set, and they would redirect every git command.
_GIT_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
)


class Stop(StrEnum):
    """Why a command was stopped before it ended."""

    TIMEOUT = "timeout"
    SILENCE = "silence"
    ASKED = "asked"


class Interrupt(Enum):
    """Who gets a SIGINT, and a moment to act on it, before a command is stopped."""

    NOBODY = auto()
    ALL = auto()
    FIRST_PROCESS = auto()


class Command(Struct, frozen=True):
    argv: Sequence[str]
    directory: Path
    env: Mapping[str, str]
    stdin: bytes = b""
    interrupt: Interrupt = Interrupt.NOBODY
    false_start: bytes = b""  # how an error begins after which it is started again


class Watch(Struct, frozen=True):
    """Limits are seconds awake: the monotonic clock stands still while the machine sleeps."""

    timeout: float
    silence: float
    stdout: Listener  # gets whole lines, possibly many at once
    stderr: Listener
    marker: str = field(default_factory=descendants.new_marker)
    should_stop: Callable[[], bool] = lambda: False
    started: Callable[[int], None] = lambda pid: None
    stopwatch: Callable[[], float] = time.monotonic


class Exit(Struct, frozen=True):
    status: int
    stopped: Stop | None = None
    after: float = 0
    left_processes: bool = False  # which were then stopped

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.stopped

    def __str__(self) -> str:
        if self.stopped == Stop.TIMEOUT:
            return f"ran past the `timeout` of {format_duration(self.after)}"
        if self.stopped == Stop.SILENCE:
            return f"printed nothing for {format_duration(self.after)}, the `silence` time-out"
        return f"exited {self.status}" if self.status >= 0 else f"died of signal {-self.status}"


def shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


def cannot_fail(line: str) -> bool:
    """Whether a shell line plainly exits with 0 whatever happens, as `make || true` does."""
    return not line or bool(_ENDS_IN_SUCCESS.search(line) and not _MAY_END_EARLY.search(line))


def without_git_repository(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _GIT_REPOSITORY_VARIABLES}


def run(command: Command, watch: Watch) -> Exit:
    """Run to the end or to a limit. On return, all of the command's descendants are gone."""
    for _ in range(_MAX_STARTS - 1 if command.false_start else 0):
        if ending := _run_unless_false_start(command, watch):
            return ending
    return _run_once(command, watch)


def _run_unless_false_start(command: Command, watch: Watch) -> Exit | None:
    """None if it failed with nothing but the message of a false start."""
    first_output, first_error = bytearray(), bytearray()

    def noting(start: bytearray, listener: Listener) -> Listener:
        def listen(data: bytes) -> None:
            start.extend(data[: len(command.false_start) - len(start)])
            listener(data)

        return listen

    stdout, stderr = noting(first_output, watch.stdout), noting(first_error, watch.stderr)
    ending = _run_once(command, replace(watch, stdout=stdout, stderr=stderr))
    is_false = ending.status == 1 and not first_output and first_error == command.false_start
    return None if is_false else ending


def _run_once(command: Command, watch: Watch) -> Exit:
    with _start(command, watch.marker) as child, closing(_Output(child, watch)) as output:
        try:
            watch.started(child.pid)
            stopped = _follow(child, output, watch)
            if stopped and command.interrupt != Interrupt.NOBODY:
                _interrupt(child, output, watch, command.interrupt)
        finally:
            left_processes = descendants.stop(watch.marker, session=child.pid)
        output.drain()
    limit = watch.silence if stopped == Stop.SILENCE else watch.timeout
    ending = Exit(child.returncode, stopped, limit, left_processes)
    log("%s %s (in %s)", command.argv[0], ending, command.directory)  # arguments may hold secrets
    return ending


def capture(command: Command, timeout: float) -> tuple[Exit, str, str]:
    """Run a short command, and return the start of what it printed on each stream."""
    out, err = bytearray(), bytearray()

    def into(buffer: bytearray) -> Listener:
        return lambda data: buffer.extend(data[: _MAX_CAPTURED - len(buffer)])

    ending = run(command, Watch(timeout, timeout, into(out), into(err)))
    return ending, os.fsdecode(bytes(out)), os.fsdecode(bytes(err))


def _start(command: Command, marker: str) -> subprocess.Popen[bytes]:
    env = without_git_repository(command.env) | {"PWD": str(command.directory), marker: "1"}
    with files.as_stream(command.stdin) as stdin:
        return subprocess.Popen(
            command.argv,
            cwd=command.directory,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=descendants.limit_setter(marker),
        )


def _interrupt(
    child: subprocess.Popen[bytes], output: "_Output", watch: Watch, who: Interrupt
) -> None:
    if who == Interrupt.ALL:
        descendants.interrupt(watch.marker, child.pid)
    else:
        child.send_signal(signal.SIGINT)
    _follow(child, output, Watch(descendants.GRACE, descendants.GRACE, watch.stdout, watch.stderr))


def _follow(child: subprocess.Popen[bytes], output: "_Output", watch: Watch) -> Stop | None:
    began = heard = watch.stopwatch()
    while child.poll() is None:
        if output.has_ended:
            time.sleep(min(_POLL, watch.stopwatch() - heard + 0.0002))
        elif output.read(_POLL):
            heard = watch.stopwatch()
        if watch.should_stop():
            return Stop.ASKED
        if watch.stopwatch() - began > watch.timeout:
            return Stop.TIMEOUT
        if watch.stopwatch() - heard > watch.silence:
            return Stop.SILENCE
    return None


class _Output:
    """Reads a child's two pipes, and hands each listener whole lines."""

    def __init__(self, child: subprocess.Popen[bytes], watch: Watch) -> None:
        assert child.stdout and child.stderr
        self._selector = selectors.DefaultSelector()
        self._unfinished = {child.stdout.fileno(): b"", child.stderr.fileno(): b""}
        self._selector.register(child.stdout, selectors.EVENT_READ, watch.stdout)
        self._selector.register(child.stderr, selectors.EVENT_READ, watch.stderr)

    def close(self) -> None:
        self._selector.close()

    @property
    def has_ended(self) -> bool:
        return not self._selector.get_map()

    def read(self, wait: float) -> bool:
        ready = self._selector.select(wait)
        for key, _ in ready:
            self._take(key, os.read(key.fd, 1 << 16))
        return bool(ready)

    def drain(self) -> None:
        """Take what is left, without waiting for a stray process that still holds a pipe."""
        deadline = time.monotonic() + 1
        while not self.has_ended and self.read(0) and time.monotonic() < deadline:
            pass
        for key in list(self._selector.get_map().values()):
            self._take(key, b"")

    def _take(self, key: selectors.SelectorKey, chunk: bytes) -> None:
        data = self._unfinished[key.fd] + chunk
        whole = data.rfind(b"\n", len(data) - len(chunk)) + 1
        if not chunk or len(data) - whole > _MAX_LINE:
            whole = len(data)
        self._unfinished[key.fd] = data[whole:]
        if whole:
            key.data(data[:whole])
        if not chunk:
            self._selector.unregister(key.fileobj)
