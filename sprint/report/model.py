"""What the report can find."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Kind = Literal[
    "duplicate-item",
    "duplicate-firing",
    "duplicate-patch",
    "overlap",
    "overrun",
    "gap",
    "manual-tick",
    "repeated-all-clear",
]

FAILING = ("duplicate-item", "duplicate-firing", "duplicate-patch", "repeated-all-clear")


class Finding(Struct, omit_defaults=True):
    kind: Kind
    commits: list[str]
    text: str
    during: tuple[datetime, datetime] | None = None  # of a gap
