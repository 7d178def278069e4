"""Undoing a fast-forward in the user's checkout that was cut short, as by a power cut.

Git writes the files first and moves the branch last. What it had written would otherwise look like
the user's own edits, and keep the work from ever landing.
"""

import os
from pathlib import Path

from sprint.branch import index
from sprint.system.git import Git


def undo(git: Git, commit: str, backlog: str, began: int) -> None:
    """Only a file that was written after `began`, with the commit's own content, is put back."""
    changes = _changes_to_head(git, commit)
    changes.pop(backlog, None)
    existed = [path for path, (mode, _) in changes.items() if int(mode)]
    written = [path for path in changes if _was_written(git, commit, path, began)]
    gone = [path for path in existed if _was_deleted(git.directory / path, began)]
    if not (written or gone):
        return
    # A mode of 0 takes a new file out of the index.
    entries = "".join(f"{' '.join(changes[path])}\t{path}\0" for path in (*written, *gone))
    if index.change(git, index.SET_ENTRIES, stdin=entries).status:
        return  # the index is locked, which the next landing reports
    for path in written:
        (git.directory / path).unlink()
    old = "".join(f"{path}\0" for path in (*written, *gone) if int(changes[path][0]))
    index.change(git, ("checkout-index", "-u", "-z", "--stdin"), stdin=old)


def _changes_to_head(git: Git, commit: str) -> dict[str, tuple[str, str]]:
    """The old mode and object of each path that the commit changes, if HEAD still has those."""
    if not (head := git.resolve("HEAD")):
        return {}
    changed_since = set(git.fields("diff-tree", "-r", "-z", "--name-only", f"{commit}^", head))
    fields = git.fields("diff-tree", "-r", "-z", "--no-commit-id", commit)
    facts = dict(zip(fields[1::2], (each[1:].split() for each in fields[::2]), strict=True))
    return {path: (each[0], each[2]) for path, each in facts.items() if path not in changed_since}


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
