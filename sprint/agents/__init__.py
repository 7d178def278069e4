"""Coding agents behind one protocol. Each module describes one kind of agent."""

import shutil

from sprint.agents import acp, claude, codex, command, gemini, opencode
from sprint.agents.description import Description
from sprint.agents.protocol import Agent
from sprint.settings.schema import AGENT_KINDS, Profile

CLIS = {
    module.DESCRIPTION.program: module.DESCRIPTION for module in (claude, codex, gemini, opencode)
}


def describe(profile: Profile) -> Description:
    if profile.kind == "acp":
        return acp.describe(profile, CLIS)
    return CLIS[profile.kind] if profile.kind else command.DESCRIPTION


def for_profile(profile: Profile) -> Agent:
    """A fresh agent, good for one run."""
    return describe(profile).create(profile)


def missing_program(profile: Profile) -> str:
    """The program that starts this agent, if it is not on PATH."""
    program = profile.wrap[0] if profile.wrap else describe(profile).program
    return program if program and not shutil.which(program, path=profile.env.get("PATH")) else ""


def first_installed() -> str:
    return next((kind for kind in AGENT_KINDS if shutil.which(CLIS[kind].program)), "")
