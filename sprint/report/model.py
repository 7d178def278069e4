"""What the report can find."""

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


class Finding(Struct):
    kind: Kind
    commits: list[str]
    text: str
