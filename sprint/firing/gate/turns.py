"""Gates run side by side. One that has failed beside another can run alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from sprint.firing.context import Firing
from sprint.system.locks import FileLock
from sprint.system.patterns import regex

PORT_IN_USE = regex(r"(?i)EADDRINUSE|already (in )?used?\b|port is already allocated")
_STOP_CHECK = 0.05  # seconds


class Turn(Struct):
    was_shared: bool = False  # another gate ran during it; known when the turn has ended


@contextmanager
def taking_turn(firing: Firing, *, alone: bool) -> Iterator[Turn]:
    """A gate holds a shared lock, or an exclusive one to be alone. It writes its mark in the file.

    Each passes a second lock first, so that none can overtake one that waits to be alone.
    """
    file = firing.repo.directory / "locks" / "gates"
    gates, entrance = FileLock(file), FileLock(file.with_name("gates-entrance"))
    turn, mark = Turn(), os.urandom(8)
    try:
        _wait(firing, entrance)
        with entrance:
            turn.was_shared = not alone and not gates.take()
            gates.release()
            _wait(firing, gates, shared=not alone)
            file.write_bytes(mark)
        yield turn
        turn.was_shared |= file.read_bytes() != mark
    finally:
        gates.release()


def _wait(firing: Firing, lock: FileLock, *, shared: bool = False) -> None:
    while not lock.take(_STOP_CHECK, shared=shared):
        firing.check_stop()
