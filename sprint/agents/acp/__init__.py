"""Any agent that speaks the Agent Client Protocol.

`client.py` is a small program that drives the agent through the official SDK and prints one event
to a line. So the runner supervises it as it does any CLI, and never imports the SDK itself.
"""

import shlex
import sys
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sprint.agents.description import Description
from sprint.agents.json_agent import JsonAgent, events
from sprint.agents.protocol import Brief, Launch, Verdict, VerdictKind
from sprint.settings.schema import Profile
from sprint.system.process import Exit, Interrupt

_AUTH_REQUIRED = -32000
_LIMITS = ("rate_limit", "usageLimitExceeded")  # in an error's data, from Claude's and Codex's


class Options(Struct):
    """What the runner tells the client."""

    allow: tuple[str, ...] | None  # None lifts every restriction
    session: str = ""  # to resume
    model: str = ""


class Event(Struct, omit_defaults=True):
    """A line that the client prints."""

    type: Literal[
        "session", "alive", "says", "does", "sees", "command", "denied", "cost", "end", "error"
    ]
    text: str = ""
    code: int = 0  # of an error; 1 for a command that failed, or an end within a tool call
    usd: float | None = None
    tokens: int | None = None


class Acp(JsonAgent):
    def __init__(self, profile: Profile, env: Mapping[str, str]) -> None:
        super().__init__(profile)
        self._env = env
        self._closing: Event | None = None
        self._usd_before = 0.0  # the cost that it reports is that of the whole session

    def launch(self, brief: Brief) -> Launch:
        self._usd_before = brief.resume.usd if brief.resume else 0
        options = Options(brief.allow, brief.resume.id if brief.resume else "", self.profile.model)
        # The client runs outside the sandbox, so -EP keeps it from importing the workspace.
        client = [sys.executable, "-EP", "-m", f"{__name__}.client"]
        argv = [*shlex.split(self.profile.command), *self.profile.args]
        return Launch(argv, dict(self._env), [*client, msgspec.json.encode(options).decode()])

    def read(self, output: bytes) -> None:
        progress = self.progress
        for event in events(output, Event):
            match event.type:
                case "session":
                    progress.session = event.text
                case "says" | "does" | "sees":
                    progress.began = True
                    progress.note(event.type, event.text)
                    progress.summary = event.text if event.type == "says" else ""
                case "command":
                    progress.note_command(event.text, ok=not event.code)
                case "denied":
                    progress.deny(event.text)
                case "cost" if event.usd is not None:
                    progress.usd = max(event.usd - self._usd_before, 0)
                case "end" | "error":
                    progress.tokens = event.tokens
                    if event.text != "cancelled":
                        self._closing, progress.finished = event, True

    def judge(self, ending: Exit, stderr: str, now: datetime) -> Verdict:
        closing = self._closing
        if closing is None:
            return self.cut_short(ending, stderr)
        if closing.type == "error":
            return self._judge_error(closing, stderr)
        if not self.progress.began:
            return Verdict(VerdictKind.PROGRAM, "its turn was empty; check its login and its model")
        if closing.text != "end_turn":
            return Verdict(VerdictKind.FAILED, f"the agent stopped early: {closing.text}")
        return self.finished(in_a_tool_call=bool(closing.code))

    def _judge_error(self, error: Event, stderr: str) -> Verdict:
        if error.code == _AUTH_REQUIRED:
            return Verdict(VerdictKind.LOGIN, error.text)
        if any(limit in error.text for limit in _LIMITS):
            return Verdict(VerdictKind.LIMIT, error.text)
        if error.code >= 400:  # Gemini CLI gives the HTTP status
            return self.by_status(error.code, error.text)
        return self.unexplained(f"{error.text} {'' if error.code else stderr[-300:]}")


def describe(profile: Profile, clis: Mapping[str, Description]) -> Description:
    """If the command is, or adapts, a built-in CLI, it has that one's folders and keys."""
    words = shlex.split(profile.command)
    names = [Path(word).name.removesuffix("-acp").removesuffix("-agent") for word in words]
    known = next((clis[name] for name in names if name in clis), None)
    create = partial(Acp, env=known.acp_env if known else {})
    own = Description(words[0], words[0], create, interrupt=Interrupt.FIRST_PROCESS)
    if not known:
        return own
    return replace(
        own,
        key_variables=known.key_variables,
        hosts=known.hosts,
        url_variables=known.url_variables,
        state_folders=known.state_folders,
        settings_in_home=known.settings_in_home,
        reports_usd=known.reports_usd,
    )
