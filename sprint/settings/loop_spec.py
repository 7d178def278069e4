"""What a loop is: a `[[loop]]` table of `sprint.toml`, or the same made by a command."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from sprint.system.clock import parse_time, seconds
from sprint.system.errors import SprintError
from sprint.system.text import one_line

Mode = Literal["bg", "in-session", "split", "remind"]
Missed = Literal["skip", "run"]

MAX_LOOPS = 50
MAX_TEXT = 100_000
SELF_PACED = "auto"  # as the value of `every`
FOREVER = "forever"

_MAX_NAME = 80


class LoopSpec(Struct, frozen=True, omit_defaults=True):
    name: str = ""

    cron: str = ""
    every: str = ""
    at: str = ""
    jitter: bool = True
    missed: Missed = "skip"

    prompt: str = ""  # with no command either, `loop.md` is read at each firing
    command: str = ""
    mode: Mode = "bg"
    session: str = ""
    deliver: str = ""
    agent: str = ""
    timeout: str = ""
    locks: tuple[str, ...] = ()

    until: str = ""
    firings: Annotated[int, Meta(ge=1)] | None = None
    until_command: str = ""
    folder: str = field(name="in", default="")  # it runs there, with no workspace, gate or commit
    permissions: Literal["", "edit", "full"] = ""
    allow: tuple[str, ...] = ()
    sandbox: bool = True  # false lets a command run outside the project's sandbox

    @property
    def is_self_paced(self) -> bool:
        return self.every == SELF_PACED

    @property
    def is_periodic(self) -> bool:
        return not (self.at or self.is_self_paced)

    @property
    def only_relays(self) -> bool:
        """Its prompt is passed on as it is, with no agent of ours and no workspace."""
        return self.mode in ("in-session", "remind")


def check(spec: LoopSpec) -> None:
    for is_wrong, problem in _rules(spec):
        if is_wrong:
            raise SprintError(problem)
    for duration in filter(None, (spec.timeout, "" if spec.is_self_paced else spec.every)):
        seconds(duration)
    for time in filter(None, (spec.at, "" if spec.until == FOREVER else spec.until)):
        parse_time(time, datetime.now(UTC))


def check_manifest(specs: tuple[LoopSpec, ...]) -> None:
    """Loops in a file do not expire by themselves, so each must say how it ends."""
    if len(specs) > MAX_LOOPS:
        raise SprintError(f"{len(specs)} loops, and the limit is {MAX_LOOPS}; remove some")
    for number, spec in enumerate(specs, 1):
        try:
            if not spec.name or spec.name in (earlier.name for earlier in specs[: number - 1]):
                raise SprintError("it needs a `name` that no other loop has")
            if not (spec.prompt or spec.command):
                raise SprintError("it needs a `prompt` or a `command`")
            check(spec)
            if not (spec.at or spec.until or spec.firings or spec.until_command):
                raise SprintError(
                    'it never ends; add `until` (a date, a duration or "forever"), `firings` '
                    "or `until_command`"
                )
        except SprintError as error:
            raise SprintError(f"[[loop]] {one_line(spec.name, 40) or number}: {error}") from None


def _rules(spec: LoopSpec) -> list[tuple[object, str]]:
    texts = (spec.prompt, spec.command, spec.deliver, spec.until_command)
    targets = bool(spec.session) + bool(spec.deliver)
    return [
        (
            sum(map(bool, (spec.cron, spec.every, spec.at))) != 1,
            "give exactly one of `cron`, `every` and `at`",
        ),
        (spec.prompt and spec.command, "both a prompt and a command are given; remove one"),
        (
            max(map(len, texts)) > MAX_TEXT,
            f"its text is over {MAX_TEXT:,} characters; put it in a file that the prompt names",
        ),
        (
            spec.name != one_line(spec.name, _MAX_NAME),
            f"its name must be one line of at most {_MAX_NAME} characters",
        ),
        (
            not (spec.sandbox or spec.command),
            "only a command can leave the sandbox; remove `sandbox = false`",
        ),
        (
            spec.folder and spec.only_relays,
            f"mode {spec.mode} runs nothing, so it has no folder; remove `in`",
        ),
        (
            (spec.allow or spec.permissions) and (spec.command or spec.only_relays),
            "`allow` and `permissions` are for an agent, and this job has none; remove them",
        ),
        (re.match("~[^/]", spec.folder), "`in` cannot begin with ~USER; write the whole path"),
        (
            spec.command and spec.only_relays,
            f"mode {spec.mode} passes a prompt on; give one in place of the command",
        ),
        (
            spec.is_self_paced and (spec.command or spec.only_relays),
            "only an agent can pace itself; give an interval, or a prompt in mode bg or split",
        ),
        (
            spec.mode == "in-session" and (spec.deliver or not spec.session),
            "mode in-session needs `session`, the name of a tmux session, and no `deliver`",
        ),
        (
            spec.mode == "split" and targets != 1,
            "mode split needs either `deliver`, a command, or `session`, a tmux session",
        ),
        (
            spec.mode in ("bg", "remind") and targets,
            "`session` and `deliver` need mode in-session or split",
        ),
    ]
