"""Changing the user's index in several steps, which their own git commands see as one.

The steps are in `index.sh`.
"""

import os
import time
from pathlib import Path
from typing import Literal

import psutil

from sprint.system.debug import ignoring
from sprint.system.git import KILLED_IN_A_SHELL, Git, Reply, git_dir_of

_OUR_LOCK = "Locked by sprint. If none is running, `sprint fire` repairs the index and unlocks it."
_BUSY = 75
_TRIES = 10
_PATIENCE = 5.0  # seconds
_SCRIPT = Path(__file__).with_suffix(".sh")

Job = Literal["land", "move-files", "restore"]


def change(git: Git, job: Job, *, stdin: str = "", **values: str) -> Reply:
    """Run one of the script's jobs, with `values` as variables."""
    script = _SCRIPT.read_text(encoding="utf-8")
    values |= {"job": job, "git_dir": str(git_dir_of(git.directory)), "our_lock": _OUR_LOCK}
    values |= {"busy": str(_BUSY), "killed": str(KILLED_IN_A_SHELL)}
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
