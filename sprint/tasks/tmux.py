"""Typing into a tmux session, where no shell can take the text for a command."""

import os
import shutil
from pathlib import Path

import psutil

from sprint import agents
from sprint.store.endings import Failed
from sprint.system import process
from sprint.system.debug import ignoring
from sprint.system.patterns import regex
from sprint.system.text import one_line

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh", "nu", "ssh", "mosh-client")
_AGENT = regex(rf"(?:^|/)(?:{'|'.join(agents.CLIS)})(?:-code|-cli)?(?:$|[/.])")
_TIMEOUT = 20


def type_into(session: str, text: str, buffer: str) -> None:
    """Pasted from a buffer, since `send-keys` would read words such as Enter as keys."""
    pane = f"={session}:"
    pid = int(_tmux("list-panes", "-t", pane, "-f", "#{pane_active}", "-F", "#{pane_pid}"))
    if _may_reach_a_shell(pid):
        raise Failed(
            f"a shell in tmux session {session!r} could run the text; start your agent there, or "
            "make it the session's own command (`tmux new -s NAME PROGRAM`)"
        )
    _tmux("copy-mode", "-q", "-t", pane)  # which would take the Enter for itself
    _tmux("load-buffer", "-b", buffer, "-", stdin=text)
    _tmux("paste-buffer", "-d", "-p", "-b", buffer, "-t", pane)
    _tmux("send-keys", "-t", pane, "Enter")


def _tmux(*arguments: str, stdin: str = "") -> str:
    if not shutil.which("tmux"):
        raise Failed("`tmux` is not on PATH; install it")
    command = process.Command(["tmux", *arguments], Path("/"), os.environ, stdin.encode())
    ending, output, error = process.capture(command, _TIMEOUT)
    if not ending.ok:
        raise Failed(f"tmux: {one_line(error, 200) or ending}; start that session")
    return output


def _may_reach_a_shell(pid: int) -> bool:
    """A shell gets whatever the job in front of it leaves unread. An agent reads it all."""
    ps = process.Command(["ps", "-o", "tpgid=", "-p", str(pid)], Path("/"), {"PATH": os.defpath})
    try:
        foreground = int(process.capture(ps, _TIMEOUT)[1])
        everyone = [top := psutil.Process(pid), *top.children(recursive=True)]
    except (psutil.Error, OSError, ValueError):
        return True
    has_shell = False
    for each in everyone:
        if (words := _command_line(each)) is None:
            return True
        with ignoring("the process has just ended", psutil.Error, ProcessLookupError, ValueError):
            program, *arguments = words
            name = Path(program.lstrip("-")).name
            script = "".join(arguments[:1]) if name == "node" else program
            if _AGENT.search(script) and os.getpgid(each.pid) == foreground:
                return False
            has_shell = has_shell or (name in _SHELLS and "-c" not in arguments)
    return has_shell


def _command_line(each: psutil.Process) -> list[str] | None:
    """Empty if it has ended. None if it cannot be read, which psutil 7.2 can fail at on macOS."""
    try:
        return each.cmdline()
    except psutil.Error:
        return []
    except SystemError:
        return None
