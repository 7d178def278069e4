"""Telling from a failed command's output that a program is not installed."""

import re
import shutil

from sprint.system.patterns import regex

_LAST_LINES = 10  # a package manager adds a few of its own after the shell's
_NAME = r"([\w.+-]{1,60})"
_NO_PROGRAM = regex(
    rf"^\S+: (?:(?:line )?\d+: )?{_NAME}: (?:command )?not found"  # a shell
    rf"|^make\S*: {_NAME}: No such file"
    rf"|Failed to spawn: `{_NAME}`"  # uv
    rf"|^Command not found: {_NAME}"  # Poetry
    rf"|Command [\"']{_NAME}[\"'] (?:is )?not found"  # PDM, pnpm and Yarn
    rf"|missing packages and no YES option: \[\"{_NAME}",  # npx
    re.MULTILINE,
)
_NO_PART = regex(
    rf"python[\d.]*: No module named {_NAME}$|^error: no such command: `{_NAME}`", re.MULTILINE
)


def named_in(output: str) -> str:
    """Return the program, Python module or Cargo command that the output's end says is missing.

    A program on the user's PATH is never returned, since it is only hidden from the workspace.
    """
    end = "\n".join(output.splitlines()[-_LAST_LINES:])
    program = _name(_NO_PROGRAM.search(end))
    return program if program and not shutil.which(program) else _name(_NO_PART.search(end))


def _name(match: re.Match[str] | None) -> str:
    return "".join(match.groups("")) if match else ""
