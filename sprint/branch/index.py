"""Changing the user's index in several steps, which their own git commands see as one.

A shell takes git's lock on the index, runs the steps on a copy, and puts the copy in place if all
succeed. It finishes even if the runner is killed. Call these under the project's lock.
"""

import os
import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from sprint.system import process
from sprint.system.debug import ignoring
from sprint.system.git import KILLED_IN_A_SHELL, Git, Reply, git_dir_of

SET_ENTRIES = ("update-index", "-z", "--index-info")  # from stdin

_OUR_LOCK = "Locked by sprint. If it has died, its next firing repairs the index."
_BUSY = 75
_TRIES = 10
# A killed git may have done half its work, so the lock then stays until that is repaired.
_SCRIPT = """
index={index} copy=$GIT_INDEX_FILE
trap : HUP INT TERM
set -C
true > "$index.lock" || exit {busy}
echo {note} >> "$index.lock" && cp -p "$index" "$copy" && {steps} && mv -f "$copy" "$index"
status=$?
[ $status = {killed} ] || rm -f "$index.lock"
exit $status
"""


def change(git: Git, *commands: Sequence[str], stdin: str = "") -> Reply:
    """Run these git commands in turn. The index changes only if all of them succeed."""
    *earlier, last = commands
    script = _SCRIPT.format(
        index=shlex.quote(str(git_dir_of(git.directory) / "index")),
        steps=" && ".join([*(shlex.join(git.argv(each)) for each in earlier), '"$@"']),
        note=shlex.quote(_OUR_LOCK),
        busy=_BUSY,
        killed=KILLED_IN_A_SHELL,
    )
    git = git.with_env({"GIT_INDEX_FILE": str(_copy(git.directory))})
    git = replace(git, wrapper=(*process.shell(script), "sh"))
    _unlock(git.directory)
    for _ in range(_TRIES):  # editors run `git status` all the time, which locks it for a moment
        if (reply := git.run(*last, stdin=os.fsencode(stdin))).status != _BUSY:
            return reply
        time.sleep(0.1)
    if (lock := lock_of(git.directory)).exists():
        return reply._replace(error=f"{lock} exists; if no git command is running, delete it")
    return reply


def lock_of(checkout: Path) -> Path:
    return git_dir_of(checkout) / "index.lock"


def has_unfinished_change(checkout: Path) -> bool:
    return _copy(checkout).exists()


def clean_up(checkout: Path) -> None:
    """Remove what a change that failed or was killed has left."""
    _unlock(checkout)
    _copy(checkout).unlink(missing_ok=True)


def remove_lock_from_before_boot(checkout: Path, began: int) -> None:
    """After a power cut our lock may be empty. Only one made after `began` is taken for ours."""
    lock = lock_of(checkout)
    with ignoring("the index is not locked", FileNotFoundError):
        if began <= lock.stat().st_mtime_ns < psutil.boot_time() * 1e9:
            lock.unlink()


def _unlock(checkout: Path) -> None:
    """Git's own lock is empty or holds an index, so ours cannot be mistaken for it."""
    Path(f"{_copy(checkout)}.lock").unlink(missing_ok=True)
    with ignoring("the index is not locked", FileNotFoundError):
        if lock_of(checkout).read_bytes() == f"{_OUR_LOCK}\n".encode():
            lock_of(checkout).unlink()


def _copy(checkout: Path) -> Path:
    return git_dir_of(checkout) / "index.sprint"
