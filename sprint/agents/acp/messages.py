"""What the runner and its ACP client say to each other."""

from typing import Literal

from msgspec import Struct


class Options(Struct):
    allow: tuple[str, ...] | None  # None lifts every restriction
    session: str = ""  # to resume
    model: str = ""


class Event(Struct, omit_defaults=True):
    type: Literal[
        "session", "alive", "says", "does", "sees", "command", "denied", "cost", "end", "error"
    ]
    text: str = ""
    code: int = 0  # of an error; 1 for a command that failed, or an end within a tool call
    usd: float | None = None
    tokens: int | None = None
