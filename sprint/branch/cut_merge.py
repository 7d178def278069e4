"""Undoing a fast-forward in the user's checkout that was cut short, as by a power cut.

Git writes the files first and moves the branch last. What it had written would otherwise look like
the user's own edits, and keep the work from ever landing.
"""

import os
from pathlib import Path

import psutil

from sprint.system.git import Git, git_dir_of


def undo(checkout: Path, commit: str, backlog: str, began: int) -> None:
    """Only a file that was written after `began`, with the commit's own content, is put back."""
    git = Git(checkout)
    if git.resolve("HEAD") != git.resolve(f"{commit}^"):
        return
    _remove_lock_from_before_boot(git_dir_of(checkout) / "index.lock", began)
    fields = git.fields("diff-tree", "-r", "-z", "--no-commit-id", commit)
    changes = {
        path: facts[1:].split() for facts, path in zip(fields[::2], fields[1::2], strict=True)
    }
    changes.pop(backlog, None)
    written = [path for path in changes if _was_written(git, commit, path, began)]
    gone = [path for path in changes if _was_deleted(checkout / path, began)]
    if not (written or gone):
        return
    # The mode and object that each had before; a mode of 0 takes a new file out of the index.
    entries = "".join(f"{changes[p][0]} {changes[p][2]}\t{p}\0" for p in (*written, *gone))
    if git.run("update-index", "-z", "--index-info", stdin=os.fsencode(entries)).status:
        return  # the index is locked, which the next landing reports
    for path in written:
        (checkout / path).unlink()
    old = "".join(f"{path}\0" for path in (*written, *gone) if int(changes[path][0]))
    git.run("checkout-index", "-u", "-z", "--stdin", stdin=os.fsencode(old))


def _remove_lock_from_before_boot(lock: Path, began: int) -> None:
    if lock.exists() and began <= lock.stat().st_mtime_ns < psutil.boot_time() * 1e9:
        lock.unlink()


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
