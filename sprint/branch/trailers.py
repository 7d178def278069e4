"""Commit messages, and the trailers by which git history stands without the database."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from enum import StrEnum

from sprint.system.closing_words import disarmed
from sprint.system.text import one_line

FIRING = "Sprint-Firing"
ITEM = "Sprint-Item"
ITEM_ID = "Sprint-Item-Id"
LOOP = "Sprint-Loop"
OUTCOME = "Sprint-Outcome"
STARTED = "Sprint-Started"
FINISHED = "Sprint-Finished"
AGENT = "Sprint-Agent"
ATTEMPT = "Sprint-Attempt"
COST = "Sprint-Cost-USD"
TOKENS = "Sprint-Tokens"
SCHEDULE = "Sprint-Schedule"
REDO = "Sprint-Redo"
REVERTS = "Sprint-Reverts"
REASON = "Sprint-Reason"
NAME = "Sprint-Name"  # of a named sprint, on each commit that it makes

FORMAT = "%(trailers:only,unfold)"

SUBJECT_WIDTH = 100
_BODY_LENGTH = 1500


class CommitOutcome(StrEnum):
    """The values of the `Sprint-Outcome` trailer."""

    LANDED = "landed"
    REJECTED = "rejected"  # it reverts a landing
    JOINED = "joined"  # it merges one sprint's branch into another's
    EDITED = "edited"  # this and the rest change only the backlog
    ADDED = "added"
    PARKED = "parked"
    REOPENED = "reopened"
    MERGED = "merged"


def compose(
    subject: str,
    body: str | Sequence[str],
    trailers: Mapping[str, object],
    *,
    may_close: bool = False,
) -> str:
    """The body is indented and each value is one line, so no text can pass for a trailer.

    A body of several texts becomes a list.
    The message closes no issue. With `may_close` its subject and trailers can, but never its body.
    """
    subject = one_line(subject, SUBJECT_WIDTH)
    texts = [_indented(body, "  ")] if isinstance(body, str) else [_indented(x, "- ") for x in body]
    prose = disarmed(_paragraphs(subject, "\n".join(texts)), start=len(subject))
    lines = [f"{key}: {one_line(str(value))}" for key, value in trailers.items() if value]
    message = _paragraphs(prose, "\n".join(lines)) + "\n"
    return message if may_close else disarmed(message)


def _indented(text: str, first: str) -> str:
    return textwrap.fill(
        one_line(text, _BODY_LENGTH), 72, initial_indent=first, subsequent_indent="  "
    )


def with_name(message: str, name: str) -> str:
    """Add a named sprint's name to a message that ends with trailers."""
    return f"{message}{NAME}: {name}\n" if name else message


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def split(message: str) -> tuple[str, str]:
    """A message from `compose` without its trailers, and those trailers."""
    text, _, last = message.strip().rpartition("\n\n")
    return (text, last) if text and parse(last) else (message.strip(), "")


def append(text: str, own_trailers: str) -> str:
    """Add our trailers to a message that a hook may have changed. Its own trailers stay such."""
    text = re.split(r"(?m)^. -{24} >8 -{24}$", text)[0]  # git reads no trailer below this line
    subject, *rest = (line.rstrip() for line in text.strip().split("\n"))
    text = "\n".join([subject, *(line for line in rest if not line.lower().startswith("sprint-"))])
    body, _, last = text.strip().rpartition("\n\n")
    has_trailers = body and all(re.match(r"[\w-]+: ", line) for line in last.split("\n"))
    gap = "\n" if has_trailers else "\n\n"
    return f"{text.strip()}{gap}{own_trailers}".strip() + "\n"


def parse(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(Sprint-[\w-]+): *(.*)$", text, re.MULTILINE))


def firing_id(trailers: Mapping[str, str]) -> int | None:
    value = trailers.get(FIRING, "")
    return int(value) if re.fullmatch(r"[0-9]{1,15}", value) else None
