"""What a task may change where the backlog is. Only the runner edits a file that has items."""

import hashlib

from sprint.backlog import reader
from sprint.backlog.model import MAX_BYTES, Rules, is_plan
from sprint.system.errors import BacklogError
from sprint.system.patterns import regex
from sprint.workspace import paths
from sprint.workspace.workspace import Workspace

_TICKS = regex(rb"\[[ xX]\]|~~|\s")
_parsed: dict[bytes, bool] = {}  # whether a text has items, by its checksum


def is_refused(workspace: Workspace, path: str) -> bool:
    """Whether this changed file is the backlog or a plan, and not a document beside the plans."""
    backlog = workspace.memo.backlog
    if not is_plan(path, backlog):
        return False
    if path == backlog or (workspace.path / path).is_symlink():
        return True
    return any(map(_has_items, _before_and_after(workspace, path)))


def has_items_now(workspace: Workspace, path: str, backlog: str) -> bool:
    """Whether this file is the backlog, or at present one of its plans."""
    if path == backlog:
        return True
    if not is_plan(path, backlog):
        return False
    return _has_items(paths.read(workspace.path, path, MAX_BYTES + 1))


def is_more_than_ticks(workspace: Workspace, path: str) -> bool:
    before, after = _before_and_after(workspace, path)
    return _TICKS.sub(b"", before) != _TICKS.sub(b"", after)


def _before_and_after(workspace: Workspace, path: str) -> tuple[bytes, bytes]:
    before = workspace.git.file_at(":0", path) or b""  # from the index
    return before, paths.read(workspace.path, path, MAX_BYTES + 1)


def _has_items(data: bytes) -> bool:
    """Each text is parsed only once, since every firing asks about all plans that were ticked."""
    if (checksum := hashlib.sha256(data).digest()) not in _parsed:
        _parsed[checksum] = _reader_finds_items(data)
    return _parsed[checksum]


def _reader_finds_items(data: bytes) -> bool:
    try:
        reader.read(data, "plan.md", Rules(skip_sections=(), is_folder=True))
    except reader.NoBoxes:
        return False
    except BacklogError:
        return True  # it would make the whole backlog unreadable
    return True
