"""Coding agents behind one protocol."""

from collections.abc import Callable

from sprint.agents.claude import Claude
from sprint.agents.codex import Codex
from sprint.agents.command import ShellCommand
from sprint.agents.gemini import Gemini
from sprint.agents.opencode import OpenCode
from sprint.agents.protocol import Agent
from sprint.settings.config import Profile

_KINDS: dict[str, Callable[[Profile], Agent]] = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "opencode": OpenCode,
    "": ShellCommand,
}


def for_profile(profile: Profile) -> Agent:
    """A fresh agent, good for one run."""
    return _KINDS[profile.kind](profile)
