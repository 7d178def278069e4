"""Gates run side by side. One that has failed beside another can run alone."""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from sprint.firing.context import Firing
from sprint.system.debug import ignoring

PORT_IN_USE = re.compile(r"(?i)EADDRINUSE|already (in )?used?\b|port is already allocated")
_POLL = 0.02


@dataclass
class Turn:
    was_shared: bool = False  # another gate ran during it; known when the turn has ended


@contextmanager
def taking_turn(firing: Firing, *, alone: bool) -> Iterator[Turn]:
    """A gate holds a shared lock, or an exclusive one to be alone. It writes its mark in the file.

    Each passes a second lock first, so that none can overtake one that waits to be alone.
    """
    folder, turn, mark = firing.repo.directory / "locks", Turn(), os.urandom(8)
    with (folder / "gates").open("a+b", buffering=0) as gates:
        with (folder / "gates-entrance").open("ab") as entrance, _released(entrance):
            _wait(firing, entrance, fcntl.LOCK_EX)
            turn.was_shared = not alone and not _take(gates, fcntl.LOCK_EX)
            _wait(firing, gates, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            gates.truncate(0)
            gates.write(mark)
        with _released(gates):
            yield turn
            turn.was_shared |= os.pread(gates.fileno(), len(mark), 0) != mark


@contextmanager
def _released(file: BinaryIO) -> Iterator[None]:
    try:
        yield
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)  # a child that is just starting has a copy


def _wait(firing: Firing, file: BinaryIO, kind: int) -> None:
    while not _take(file, kind):
        firing.check_stop()
        time.sleep(_POLL)


def _take(file: BinaryIO, kind: int) -> bool:
    with ignoring("another gate has it", BlockingIOError):
        fcntl.flock(file, kind | fcntl.LOCK_NB)
        return True
    return False
