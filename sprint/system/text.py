"""Making other people's text safe to show, and small pieces of wording."""

import hashlib
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence

from sprint.system.patterns import regex

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL_OR_BIDI = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_UNPRINTABLE = regex(f"{_ESCAPE_SEQUENCE}|{_CONTROL_OR_BIDI}")


def printable(text: str) -> str:
    """The text without anything a terminal would obey. Tabs and newlines stay."""
    return _UNPRINTABLE.sub("", text)


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(printable(text).split())
    if width is None or len(line) <= width:
        return line
    cut = line[:width]
    whole_words = cut.rpartition(" ")[0]
    return (whole_words if len(whole_words) > width // 2 else cut[:-1]) + "…"


def print_error(text: str) -> None:
    """Print to stderr. A terminal would break the line in the middle of a word."""
    lines = printable(text).split("\n")
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        lines = [
            textwrap.fill(
                line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
            )
            for line in lines
        ]
    print(*lines, sep="\n", file=sys.stderr)


def head(text: str, limit: int) -> str:
    """The start of a long text, saying that there is more."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[cut after {limit:,} characters]"


def shortened(text: str, limit: int) -> str:
    """As `head`, with a checksum, so that two texts stay unequal if only their ends differ."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[cut after {limit:,} characters; checksum {digest(text)}]"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.01 or not usd else f"${usd:.4f}"


def find_version(text: str) -> str:
    return found[0] if (found := re.search(r"\d{1,9}(?:\.\d{1,9}){1,2}", text)) else ""


def is_older(version: str, other: str) -> bool:
    """False if either is unknown."""
    first, second = ([int(n) for n in each.split(".") if n] for each in (version, other))
    return bool(first) and first < second


def digest(*parts: object) -> str:
    """A short, stable fingerprint. Item IDs in commits are made of these, so it never changes."""
    joined = "\0".join(map(str, parts))
    return hashlib.sha256(joined.encode(errors="surrogateescape")).hexdigest()[:12]


def listed(names: Sequence[str]) -> str:
    """The first few names on one line, and how many more there are."""
    shown = ", ".join(one_line(name, 80) for name in names[:3])
    return f"{shown} and {len(names) - 3:,} more" if len(names) > 3 else shown


def fenced(text: str) -> str:
    """A Markdown code block that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text}\n{fence}"
