"""Undoing a landing that changed the user's files or index but not their HEAD, as in a power cut.

What git had written would otherwise look like the user's own edits, and keep the work from landing.
"""

import os
import tempfile
from pathlib import Path

from sprint.branch import index
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError
from sprint.system.git import Git
from sprint.system.text import one_line


def undo(git: Git, commit: str, plans: dict[str, str], began: int) -> None:
    """A file is put back only if it was written after `began`, with the commit's own content.

    A path that the user has since committed or staged in another form is left alone. Of `plans`,
    the backlog's files with their old index entries, only those entries are put back.
    """
    before = _entries_before(git, commit)
    staged = before.keys() - _differences(git, commit)
    may_be_written = set(staged)
    if index.has_failed_change(git.directory):
        may_be_written |= before.keys() - _differences(git, "HEAD")
    may_be_written -= plans.keys()
    for path in may_be_written:
        if _was_written(git, commit, path, began):
            _delete(git.directory / path)
    existed = (path for path in may_be_written if int(before[path].split()[0]))
    missing = [p for p in existed if _was_deleted(git.directory / p, 0 if p in staged else began)]
    before |= plans
    if staged or missing:
        _restore(git, "".join(before[path] for path in staged), missing)


def _entries_before(git: Git, commit: str) -> dict[str, str]:
    """The old index entry of each path that the commit changes, where HEAD still has that one.

    That of a new file has the mode 0, which takes it out of the index.
    """
    if not (head := git.resolve("HEAD")):
        return {}
    changed_since = set(git.fields("diff-tree", "-r", "-z", "--name-only", f"{commit}^", head))
    fields = git.fields("diff-tree", "-r", "-z", "--no-commit-id", commit)
    changes = zip(fields[1::2], (facts[1:].split() for facts in fields[::2]), strict=True)
    return {
        path: f"{mode} {blob}\t{path}\0"
        for path, (mode, _, blob, *_) in changes
        if path not in changed_since
    }


def _differences(git: Git, commit: str) -> set[str]:
    """The paths at which the index differs from the commit."""
    return set(git.fields("diff-index", "--cached", "-z", "--name-only", commit, "--"))


def _restore(git: Git, entries: str, missing: list[str]) -> None:
    with tempfile.NamedTemporaryFile(buffering=0) as names:
        names.write(os.fsencode("".join(f"{path}\0" for path in missing)))
        reply = index.change(git, "restore", stdin=entries, missing=names.name)
    if reply.status:
        cause = one_line(reply.error) or "finish or abort what git is in the middle of there"
        raise MachineError(f"cannot undo a landing in {git.directory}: {cause}")


def _delete(file: Path) -> None:
    file.unlink()
    with ignoring("the folder holds more", OSError):
        os.removedirs(file.parent)


def _was_written(git: Git, commit: str, path: str, began: int) -> bool:
    """The end of a file may be missing."""
    file = git.directory / path
    if not (file.is_symlink() or file.is_file()) or file.lstat().st_mtime_ns < began:
        return False
    data = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
    return git.first_bytes(len(data), "cat-file", "--filters", f"{commit}:{path}") == data


def _was_deleted(file: Path, began: int) -> bool:
    folder = next(parent for parent in file.parents if parent.is_dir())
    return not os.path.lexists(file) and folder.stat().st_mtime_ns >= began
