import re
import shlex
import shutil
from pathlib import Path

import click

from sprint.api import watchers
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.cli.common import (
    INTERRUPTED,
    NotForAgents,
)
from sprint.cli.progress import Display
from sprint.results import Outcome
from sprint.settings import loop_spec
from sprint.settings.loop_spec import LoopSpec
from sprint.system import process
from sprint.system.clock import seconds
from sprint.system.errors import SprintError
from sprint.system.text import one_line

_MIN_GAP = 1


@click.command("monitor", cls=NotForAgents, context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND", nargs=-1, required=True)
@click.option("--match", default="", metavar="REGEX", help="Only the lines that match.")
@click.option("--prompt", default="", metavar="TEXT", help="The prompt to send with the lines.")
@click.option("--agent", default="", metavar="NAME", help="The agent or profile that gets it.")
@click.option("--gap", default="30s", show_default=True, help="The least time between firings.")
@click.option("--timeout", default="1h", show_default=True, help="End the command after this long.")
def command(
    words: tuple[str, ...], match: str, prompt: str, agent: str, gap: str, timeout: str
) -> int:
    """Turn a running command's lines, and its exit, into firings.

    \b
    sprint monitor --match ERROR --prompt "Find the cause" -- tail -F app.log

    Without --prompt the lines go to the inbox, and no agent is called.
    """
    handle = open_here(or_personal=True)
    name = one_line(f"monitor {shlex.join(words)}", 40)
    task = LoopSpec(name, every=gap, prompt=prompt, agent=agent, mode="bg" if prompt else "remind")
    loop_spec.check(task)
    gap_seconds = max(seconds(gap), _MIN_GAP)
    wanted = watchers.Monitor(
        _argv(words), Path.cwd(), task, _regex(match), gap_seconds, seconds(timeout)
    )
    with Display() as progress:
        ending = watchers.monitor(handle, progress.controls, wanted)
    if progress.controls.closing.is_set():
        return INTERRUPTED
    output.say(f"Stopped after {timeout}." if ending.stopped else f"The command {ending}.")
    return int(any(record.outcome == Outcome.FAILED for record in progress.ended))


def _argv(words: tuple[str, ...]) -> list[str]:
    if shutil.which(words[0]):
        return list(words)
    if len(words) == 1 and " " in words[0]:
        return process.shell(words[0])
    raise SprintError(f"`{words[0]}` is not a program on PATH; give the command after `--`")


def _regex(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise SprintError(f"--match {pattern!r}: {error}; write a Python regex") from None
