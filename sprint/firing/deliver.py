"""Deliver: pass an errand's prompt or result on, to a command or into a tmux session."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from sprint import process
from sprint.firing.context import Firing
from sprint.firing.endings import Ending, Failed, Landed
from sprint.firing.errand import Errand
from sprint.text import one_line, printable

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh", "nu")
_TMUX_TIMEOUT = 20


def deliver(firing: Firing, ending: Ending) -> Ending:
    """A failure here cannot undo a landing, so it is then only noted."""
    errand, record = firing.errand, firing.record
    if not errand:
        return ending
    if errand.spec.only_relays:
        record.summary = firing.secrets.mask(f"{errand.spec.prompt}\n{errand.data}".strip())
    elif record.summary in ("", errand.last_result):
        return ending
    try:
        _send(firing, errand, record.summary)
    except Ending as failure:
        if isinstance(ending, Landed):
            return Landed(failure.reason, failure.output)
        raise
    return ending


def _send(firing: Firing, errand: Errand, text: str) -> None:
    if errand.spec.session:
        _type_into(errand.spec.session, printable(text), f"sprint-{firing.record.id}")
    elif line := errand.spec.deliver:
        command = process.Command(process.shell(line), firing.checkout, firing.env, text.encode())
        result = firing.execute("deliver", command, "gate.log", firing.own_timeout)
        if not result.ending.ok:
            raise Failed(f"`deliver` {result.ending}", result.output)


def _type_into(session: str, text: str, buffer: str) -> None:
    """Pasted from a buffer, since `send-keys` would read words such as Enter as keys."""
    pane = f"={session}:"
    listing = _tmux("list-panes", "-t", pane, "-f", "#{pane_active}", "-F", "#{pane_pid}")
    if _is_at_shell_prompt(int(listing)):
        raise Failed(
            f"tmux session {session!r} is at a shell prompt, which would run the text; "
            "start your agent in it"
        )
    _tmux("load-buffer", "-b", buffer, "-", stdin=text)
    _tmux("paste-buffer", "-d", "-p", "-b", buffer, "-t", pane)
    _tmux("send-keys", "-t", pane, "Enter")


def _tmux(*arguments: str, stdin: str = "") -> str:
    if not shutil.which("tmux"):
        raise Failed("`tmux` is not on PATH; install it")
    command = process.Command(["tmux", *arguments], Path("/"), os.environ, stdin.encode())
    ending, output, error = process.capture(command, _TMUX_TIMEOUT)
    if not ending.ok:
        raise Failed(f"tmux: {one_line(error, 200) or ending}; start that session")
    return output


def _is_at_shell_prompt(pid: int) -> bool:
    """Whether the pane's foreground job is a shell that was given no script."""
    with suppress(psutil.Error, ValueError):
        ps = process.Command(
            ["ps", "-o", "tpgid=", "-p", str(pid)], Path("/"), {"PATH": os.defpath}
        )
        program, *arguments = psutil.Process(int(process.capture(ps, _TMUX_TIMEOUT)[1])).cmdline()
        is_shell = Path(program.lstrip("-")).name in _SHELLS
        return is_shell and all(argument.startswith("-") for argument in arguments)
    return False
