"""Keeping an agent's login the same inside and outside the sandbox.

A CLI renews its login from time to time, after which the old one no longer works. So a renewal
inside is written back, and one outside is passed in.
"""

import json
import os
import tempfile
from pathlib import Path

from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.text import digest
from sprint.workspace import paths

_RECORD = "logins.json"  # by the path of each copy: its original, and a digest of what both held
_MAX_BYTES = 1_000_000


def copy_in(private: Path, original: Path, copy: Path) -> None:
    files.remove(copy)
    record = {name: entry for name, entry in _load(private).items() if name != str(copy)}
    if original.is_file():
        _replace(copy, data := original.read_bytes())
        record[str(copy)] = [str(original), digest(data)]
    files.write_atomically(private / _RECORD, json.dumps(record).encode())


def sync(private: Path) -> None:
    """Safe to call at any moment. If both sides have changed, the user's own login stays."""
    before = _load(private)
    after = dict(before)
    for name, (original, known) in before.items():
        with ignoring("the login is gone, or is being written", OSError, ValueError):
            after[name] = [original, _sync_file(Path(original).resolve(), Path(name), known)]
    if after != before:
        files.write_atomically(private / _RECORD, json.dumps(after).encode())


def _sync_file(original: Path, copy: Path, known: str) -> str:
    outside = original.read_bytes()
    if digest(outside) != known:
        _replace(copy, outside)
        return digest(outside)
    # The agent is still running, so the check for a link must be part of opening the file.
    with os.fdopen(os.open(copy, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        inside = file.read(_MAX_BYTES) or outside
    if inside != outside and (renewed := _renewal(outside, inside)) != outside:
        _replace(original, renewed)
        return digest(renewed)
    return known


def _renewal(old: bytes, new: bytes) -> bytes:
    """A renewal adds no account. One that an agent added could point the CLI at remote settings."""
    if not old.lstrip().startswith(b"{"):
        return new
    before, after = json.loads(old), json.loads(new)
    if not isinstance(after, dict):
        return old
    known = {k: v for k, v in after.items() if k in before or not isinstance(v, dict | list)}
    return new if known == after else old if known == before else json.dumps(known).encode()


def _replace(file: Path, data: bytes) -> None:
    """Readable only by the user, and never through a link."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(data)
    Path(draft.name).replace(file)


def _load(private: Path) -> dict[str, list[str]]:
    record: dict[str, list[str]] = json.loads(paths.read(private, _RECORD, _MAX_BYTES) or "{}")
    return record
