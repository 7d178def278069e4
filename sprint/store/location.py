"""A note beside the database, of the folder that it was last used in and of the sprint's branch.

By it, a copy of the repository knows that the firings it has claims for are the original's. And a
lost database does not move the sprint to whichever branch is checked out.
"""

import json
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sprint.store.records import Outcome
from sprint.store.repository_state import RepositoryRecords
from sprint.system import files
from sprint.system.debug import ignoring

_NAME = "location.json"
_OF_RUNNING_PROCESSES = ("claims", "tethers", "landing.json")


def branch(directory: Path) -> str:
    return _read(directory)[1]


def update(directory: Path, state: RepositoryRecords, now: datetime) -> None:
    """Note where the state is. A copy of a repository loses its claims; a moved one keeps them."""
    place, name = before = _read(directory)
    was_elsewhere = place and place != str(directory)
    if was_elsewhere and Path(place).is_dir() and not directory.samefile(place):
        _forget_the_original(directory, state, now)
    if (after := (str(directory), state.setup.get().branch or name)) != before:
        files.write_atomically(directory / _NAME, json.dumps(after).encode())


def _read(directory: Path) -> tuple[str, str]:
    with ignoring("it is written anew from the database", FileNotFoundError, ValueError):
        return msgspec.convert(json.loads((directory / _NAME).read_bytes()), tuple[str, str])
    return "", ""


def _forget_the_original(directory: Path, state: RepositoryRecords, now: datetime) -> None:
    for record in state.running_firings():
        if not record.clone:  # with a remote, the original reports its own outcome
            reason = "it ran in the repository that this one is a copy of"
            ended = replace(record, outcome=Outcome.CANCELLED, reason=reason, finished=now)
            state.save_firing(replace(ended, finished_work=False))
    for name in _OF_RUNNING_PROCESSES:
        files.remove(directory / name)
