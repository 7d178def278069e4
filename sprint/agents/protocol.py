"""What the runner asks of an agent, and what it learns from one run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Literal

from msgspec import Struct

from sprint.settings.schema import Profile
from sprint.store.records import Conversation
from sprint.system.patterns import regex
from sprint.system.process import Exit
from sprint.system.text import one_line

Ask = Callable[[list[str]], tuple[Exit, str]]
Step = Literal["says", "does", "sees"]

_MAX_DENIALS = 10
_SANDBOX_ERROR = regex(r"(?:Exit code \d+\n)?\s*((?:bwrap|sandbox-exec): .*)")
_SIMPLE_COMMAND = regex(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^;&|\n'"\\])+""")


class Brief(Struct, frozen=True):
    workspace: Path
    scratch: Path  # for files that the launch needs
    cache: Path  # for package caches that only its commands use; it may not exist yet
    allow: tuple[str, ...] | None  # the commands it may run; None lifts every restriction
    max_usd: float | None = None
    resume: Conversation | None = None
    sandboxed: bool = False  # a CLI's own sandbox cannot start inside ours, and is turned off
    instructions: str = ""  # beside the message on stdin, if its description `takes_instructions`


class Launch(Struct, frozen=True):
    argv: list[str]
    env: dict[str, str] = {}
    client: list[str] = []  # a program of ours that starts and drives it


class AgentProgress(Struct):
    """What an agent's output has shown so far."""

    began: bool = False  # it sent any event at all
    used_a_tool: bool = False
    awaits_subagent: bool = False  # that it left working in the background
    finished: bool = False  # it sent its closing event
    session: str = ""
    action: str = ""
    summary: str = ""
    usd: float | None = None
    tokens: int | None = None
    cost_is_incomplete: bool = False  # it spent more than it has reported
    denials: list[str] = []
    sandbox_error: str | None = None  # of the CLI's own; empty once a command has run in it
    listener: Callable[[Step, str], None] = lambda step, text: None

    def note(self, step: Step, text: str) -> None:
        if text.strip():
            self.action = self.action if step == "sees" else text
            self.used_a_tool |= step == "does"
            self.listener(step, text)

    def note_command(self, output: str, *, ok: bool) -> None:
        """The end of a shell command, which may show that the CLI's sandbox cannot start."""
        if ok:
            self.sandbox_error = ""
        elif self.sandbox_error is None and (error := _SANDBOX_ERROR.match(output)):
            self.sandbox_error = one_line(error[1], 200)

    def deny(self, call: str) -> None:
        self.denials = [*self.denials, one_line(call, 120)][:_MAX_DENIALS]


class VerdictKind(StrEnum):
    """All but the first two are holds of the same name."""

    DONE = "done"
    FAILED = "failed"
    LIMIT = "limit"
    LOGIN = "login"
    OUTAGE = "outage"
    PROGRAM = "program"


class Verdict(Struct, frozen=True):
    """How a run ended. Only `failed` is the item's fault."""

    kind: VerdictKind
    reason: str = ""
    until: datetime | None = None
    over_budget: bool = False  # it stopped at the cost cap that it was given


class Login(Struct, frozen=True):
    ok: bool | None  # None where the agent cannot say without calling a model
    payer: str


class Agent(ABC):
    payer = "whatever the agent itself is logged in to"  # if it cannot be asked

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.progress = AgentProgress()

    @abstractmethod
    def launch(self, brief: Brief) -> Launch:
        """The command line. The prompt arrives on stdin."""

    @abstractmethod
    def read(self, output: bytes) -> None:
        """Take whole lines of its stdout, in bounded memory."""

    @abstractmethod
    def judge(self, ending: Exit, stderr: str, now: datetime) -> Verdict:
        """Judge by events and exit status. What a successful reply says in prose never counts."""

    def login(self, ask: Ask) -> Login:
        """Who will pay, found without calling a model."""
        return Login(None, self.payer)


def simple_commands(line: str) -> list[str]:
    """The parts of a shell line, since agents ask permission for each side of `&&` or `|`."""
    return [part for match in _SIMPLE_COMMAND.findall(line) if (part := match.strip())]
