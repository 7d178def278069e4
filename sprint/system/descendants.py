"""Finding and ending everything that a command started, and nothing else."""

import json
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from sprint.system.debug import ignoring
from sprint.system.text import digest

GRACE = 3.0  # seconds between one signal and the next
_AFTER_KILL = 3.0  # seconds
_GONE = (psutil.Error, ProcessLookupError, PermissionError)
_SHARED_SESSION = 1  # on macOS, of all that launchd starts, such as an app that `open` opened


class Identity(NamedTuple):
    """A pid alone may belong to a stranger by now; with its start time it cannot."""

    pid: int
    started: float


def new_marker() -> str:
    """An environment variable for a firing's children. Its name is unique, so markers nest."""
    return f"SPRINT_MARK_{os.urandom(8).hex()}"


def limit_setter(marker: str) -> Callable[[], None] | None:
    """A function for a new child to call, which gives it the marker as a resource limit too.

    A daemon that sets its title, as Redis does, writes over its environment. Linux no longer uses
    the limit on file locks, and every descendant inherits it. Other systems have no such limit.
    """
    if not psutil.LINUX or resource.getrlimit(psutil.RLIMIT_LOCKS)[1] != resource.RLIM_INFINITY:
        return None
    limits = (_as_limit(marker), resource.RLIM_INFINITY)
    return partial(resource.setrlimit, psutil.RLIMIT_LOCKS, limits)


def identify(pid: int) -> Identity:
    return Identity(pid, psutil.Process(pid).create_time())


def is_alive(identity: Identity) -> bool:
    try:
        return identify(identity.pid) == identity
    except psutil.Error:
        return False


def note(file: Path, pid: int) -> None:
    """Record a child, whose marker may not show: macOS hides its own programs' environment."""
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(identify(pid)))


def noted(file: Path) -> int | None:
    """The pid of the recorded child, while that runs."""
    failures = (FileNotFoundError, ValueError, TypeError, psutil.Error)
    with ignoring("there is no usable record, or the child is gone", *failures):
        child = Identity(*json.loads(file.read_bytes()))
        return child.pid if is_alive(child) and _runs(psutil.Process(child.pid)) else None
    return None


def stop(marker: str, session: int | None = None) -> bool:
    """End the processes that carry the marker or are in the session, and all that they started.

    Returns whether there were any.
    """
    deadline = time.monotonic() + GRACE
    known: set[psutil.Process] = set()
    while alive := {p for p in known if _runs(p)} | _find(marker, session):
        late = time.monotonic() - deadline
        if late > _AFTER_KILL:
            break  # stuck in the kernel, or not ours to signal
        for process in _oldest_first(alive if late > 0 else alive - known):
            _send(process, signal.SIGKILL if late > 0 else signal.SIGTERM)
        known |= alive
        time.sleep(0.02)
    return bool(known)


def interrupt(marker: str, session: int) -> None:
    """Send the same processes a SIGINT, as Ctrl-C would."""
    for process in _oldest_first(_find(marker, session)):
        _send(process, signal.SIGINT)


def wait_for(marker: str, child: Path, seconds: float) -> bool:
    """Let the noted child and all that carry the marker finish. False if some still run."""
    deadline = time.monotonic() + seconds
    while noted(child) or any(_carries(pid, marker) for pid in psutil.pids()):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def _oldest_first(processes: set[psutil.Process]) -> list[psutil.Process]:
    """Otherwise a script could go on to its next line when only its child has been ended."""
    return sorted(processes, key=lambda process: (process.create_time(), process.pid))


def _send(process: psutil.Process, number: signal.Signals) -> None:
    with ignoring("the process has ended, or is not ours", *_GONE):
        # On any signal, bwrap kills its command with no grace.
        if number == signal.SIGKILL or process.name() != "bwrap":
            process.send_signal(number)


def _find(marker: str, session: int | None) -> set[psutil.Process]:
    sessions: dict[int, int] = {}
    for pid in psutil.pids():
        with ignoring("the process has ended, or is not ours", *_GONE):
            sessions[pid] = os.getsid(pid)
    # Children start in a session of their own, and can never return to ours or to the kernel's.
    unreachable = (os.getsid(0), 0)
    others = {pid: sid for pid, sid in sessions.items() if sid not in unreachable}
    marked = {pid for pid in others if _carries(pid, marker)}
    tainted = ({session} | {others[pid] for pid in marked}) - {_SHARED_SESSION}
    found: set[psutil.Process] = set()
    for pid in (pid for pid, sid in others.items() if sid in tainted or pid in marked):
        with ignoring("the process has ended, or is not ours", *_GONE):
            process = psutil.Process(pid)
            found |= {process, *process.children(recursive=True)}
    return set(filter(_runs, found))


def _as_limit(marker: str) -> int:
    return int(digest(marker), 16)


def _carries(pid: int, marker: str) -> bool:
    """Whether a process has the marker. On Linux, psutil would take far longer."""
    try:
        if sys.platform != "linux":
            return marker in psutil.Process(pid).environ()
        if resource.prlimit(pid, psutil.RLIMIT_LOCKS)[0] == _as_limit(marker):
            return True
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as variables:  # noqa: PTH123
            return f"\0{marker}=".encode() in b"\0" + variables.read()
    except (psutil.Error, OSError, SystemError):  # psutil 7.2 can raise the last on macOS
        return False


def _runs(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
