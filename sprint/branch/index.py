"""Changing the user's index in several steps, which their own git commands see as one.

A shell takes git's lock on the index, runs the steps on a copy, and puts the copy in place if they
succeed. It finishes even if the runner is killed. Call these under the project's lock.
"""

import os
import time
from pathlib import Path

import psutil

from sprint.system.debug import ignoring
from sprint.system.git import KILLED_IN_A_SHELL, Git, Reply, git_dir_of

_OUR_LOCK = "Locked by sprint. If none is running, `sprint fire` repairs the index and unlocks it."
_BUSY = 75
_TRIES = 10
_PATIENCE = 5.0  # seconds
# A rebase lets go of the lock between its steps, and would stop if it found ours.
# A killed git may have done half its work, so the lock then stays, and the repair takes it over.
_SCRIPT = """
trap : HUP INT PIPE TERM
PATH=$PATH:/usr/bin:/bin
index=$git_dir/index
if ! {{ [ -s "$index.lock" ] && grep -qsxF '{note}' "$index.lock"; }}; then
    for name in rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD; do
        [ ! -e "$git_dir/$name" ] || exit {busy}
    done
    set -C
    true > "$index.lock" || exit {busy}
    echo '{note}' >> "$index.lock"
fi
{{ [ ! -e "$index" ] || cp -p "$index" "$GIT_INDEX_FILE"; }} &&
    {steps} && mv -f "$GIT_INDEX_FILE" "$index" && {then}
status=$?
[ $status = {killed} ] || rm -f "$index.lock"
exit $status
"""


def change(git: Git, steps: str, *, then: str = ":", stdin: str = "", **values: str) -> Reply:
    """`steps` is a shell command. Files that it wrote stay if it fails; only the index does not.

    `then` runs once the new index is in place, still under the lock. `values` become variables.
    """
    script = _SCRIPT.format(
        steps=steps, then=then, note=_OUR_LOCK, busy=_BUSY, killed=KILLED_IN_A_SHELL
    )
    values["git_dir"] = str(git_dir_of(git.directory))
    git = git.with_env({"GIT_INDEX_FILE": str(_copy(git.directory))})
    git = git.with_options("-c", "splitIndex.sharedIndexExpire=never")  # the original needs its own
    Path(f"{_copy(git.directory)}.lock").unlink(missing_ok=True)
    for _ in range(_TRIES):  # editors run `git status` all the time, which locks it for a moment
        if (reply := git.script("read-tree", script, os.fsencode(stdin), values)).status != _BUSY:
            return reply
        time.sleep(0.1)
    if (lock := lock_of(git.directory)).exists():
        return reply._replace(error=f"{lock} exists; if no git command is running, delete it")
    return reply


def wait_for_git(checkout: Path) -> None:
    """Give a command of the user's a few seconds to finish writing files and to move HEAD."""
    deadline = time.monotonic() + _PATIENCE
    while lock_of(checkout).exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    time.sleep(0.3)  # HEAD moves after the lock is released


def lock_of(checkout: Path) -> Path:
    return git_dir_of(checkout) / "index.lock"


def has_failed_change(checkout: Path) -> bool:
    """Whether steps began and did not succeed, since the last `clean_up`."""
    return _copy(checkout).exists()


def clean_up(checkout: Path) -> None:
    """Remove what a failed change has left. Git's own lock never holds our text, and stays."""
    _copy(checkout).unlink(missing_ok=True)
    Path(f"{_copy(checkout)}.lock").unlink(missing_ok=True)
    with ignoring("the index is not locked", FileNotFoundError):
        if lock_of(checkout).read_bytes() == f"{_OUR_LOCK}\n".encode():
            lock_of(checkout).unlink()


def remove_lock_from_before_boot(checkout: Path, began: int) -> None:
    """After a power cut our lock may be empty. Only one made after `began` is taken for ours."""
    lock = lock_of(checkout)
    with ignoring("the index is not locked", FileNotFoundError):
        if began <= lock.stat().st_mtime_ns < psutil.boot_time() * 1e9:
            lock.unlink()


def _copy(checkout: Path) -> Path:
    return git_dir_of(checkout) / "index.sprint"
