"""What the agents that print JSON events share: reading those, and the usual verdicts."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec

from sprint.agents.protocol import Agent, Verdict, VerdictKind
from sprint.system import loose_json
from sprint.system.debug import ignoring
from sprint.system.process import Exit
from sprint.system.text import one_line

Event = TypeVar("Event")
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class JsonAgent(Agent):
    def finished(self, *, in_a_tool_call: bool = False) -> Verdict:
        """The verdict on a run that the CLI calls a success."""
        if self.progress.sandbox_error:
            cure = "allow user namespaces for it, or turn it off in the agent's own settings"
            reason = f"its own sandbox cannot start ({self.progress.sandbox_error}); {cure}"
            return Verdict(VerdictKind.PROGRAM, reason)
        if self.progress.awaits_subagent:
            return Verdict(VerdictKind.FAILED, "the agent ended while a subagent was still at work")
        if in_a_tool_call:
            return Verdict(VerdictKind.FAILED, "the agent stopped in the middle of a step")
        return Verdict(VerdictKind.DONE)

    def unexplained(self, reason: str) -> Verdict:
        """The verdict on any other error. Before the first tool call, it is not the item's."""
        kind = VerdictKind.FAILED if self.progress.used_a_tool else VerdictKind.PROGRAM
        return Verdict(kind, reason)

    def by_status(self, status: int | None, reason: str) -> Verdict:
        """The verdict on a failed API call. One with no status never reached the API."""
        if status in (401, 402, 403):
            return Verdict(VerdictKind.LOGIN, reason)
        if status == 404:  # the model's name or the API's address is wrong
            return Verdict(VerdictKind.PROGRAM, reason)
        if status == 429:
            return Verdict(VerdictKind.LIMIT, reason)
        if status is None or status == 408 or status >= 500:
            return Verdict(VerdictKind.OUTAGE, reason)
        return self.unexplained(reason)

    def cut_short(self, ending: Exit, stderr: str) -> Verdict:
        """The verdict on a run with no closing event. One with no events is not the item's."""
        if self.progress.began:
            return Verdict(VerdictKind.FAILED, f"the agent {ending} without finishing")
        cause = one_line(stderr[-600:], 400) or "it printed no event; try it by hand"
        return Verdict(VerdictKind.PROGRAM, f"the agent {ending} as it started: {cause}")


def events(output: bytes, kind: type[Event]) -> Iterator[Event]:
    """The lines that are JSON of this shape. CLIs mix in warnings, and events we do not know."""
    for line in output.splitlines() if b'"type"' in output else ():
        with ignoring("this line is no event that we know", *_UNREADABLE):
            yield loose_json.decode(line, kind, strict=("type",))


def option(flag: str, value: object) -> list[str]:
    return [flag, str(value)] if value else []
