"""The user's own git commands that are running in their checkout.

Git holds no lock while a hook runs or an editor is open. A landing at that time would make the
user's commit fail, or overwrite a file whose edits a hook has put aside. So it waits.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from sprint.system.debug import ignoring

_POLL = 0.1
# The commands that change files, the index or HEAD, or run a hook that may.
_VERBS = {
    *("add", "am", "apply", "checkout", "cherry-pick", "commit", "hook", "merge", "mv", "pull"),
    *("push", "rebase", "reset", "restore", "revert", "rm", "stash", "switch"),
}
_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_ONLY_READING = (["stash", "list"], ["stash", "show"])  # whose pager may stay open all night
_HOOK_RUNNERS = {"pre-commit", "pre_commit", "prek", "lefthook", "lint-staged"}  # also run by hand


def wait(checkout: Path, seconds: float, check_stop: Callable[[], None] = lambda: None) -> str:
    """Wait until no command is running there. Returns the one that still is after this long."""
    deadline = time.monotonic() + seconds
    while (command := running_in(checkout)) and time.monotonic() < deadline:
        check_stop()
        time.sleep(_POLL)
    return command


def running_in(checkout: Path) -> str:
    """Describe a command that is at work in this checkout, unless it is what started sprint."""
    top = str(checkout)  # git moves to the top of its work tree
    for pid in psutil.pids():
        if _folder_of(pid) != top:
            continue
        with ignoring("the process has ended, or is not ours", psutil.Error, OSError, SystemError):
            process = psutil.Process(pid)
            if (name := _name_of(process.cmdline())) and process not in psutil.Process().parents():
                return f"`{name}` (process {pid})"
    return ""


def _folder_of(pid: int) -> str:
    """A process's working directory. On Linux, psutil would take ten times as long."""
    try:
        if psutil.LINUX:
            return os.readlink(f"/proc/{pid}/cwd")  # noqa: PTH115
        return psutil.Process(pid).cwd()
    except (psutil.Error, OSError, SystemError):  # it has ended, or is not ours
        return ""


def _name_of(argv: list[str]) -> str:
    """The command's name if it is one to wait for, such as "git commit"."""
    program, *arguments = argv or [""]
    program = Path(program).name
    words = _without_leading_options(arguments)
    if program == "git" and words:
        is_at_work = words[0] in _VERBS and words[:2] not in _ONLY_READING
        return f"git {words[0]}" if is_at_work else ""
    if program.lower().startswith(("python", "node")) and words:
        program = Path(words[0]).name  # the script or module
    return program if program in _HOOK_RUNNERS else ""


def _without_leading_options(arguments: list[str]) -> list[str]:
    start = 0
    while start < len(arguments) and arguments[start].startswith("-"):
        start += 2 if arguments[start] in _OPTIONS_WITH_VALUE else 1
    return arguments[start:]
