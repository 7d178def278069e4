"""What sprint remembers of pull requests and issues. Each is part of an `ItemRecord`."""

from msgspec import Struct


class Tending(Struct):
    """What has been done about an open pull request."""

    head: str = ""  # the name of its branch
    base: str = ""  # the commit that it was opened on
    wording: str = ""  # of its item, when the last revision began
    told: list[str] = []  # fingerprints of the failures and reviews that the item has been told of
    rounds: int = 0
    has_conflict: bool = False  # which the next revision resolves
    trouble: str = ""  # what the owner must see to
    threads: list[str] = []  # that get a reply after the next revision
    reply_for: int = 0  # the firing whose revision has yet to be announced there
    published: str = ""  # of a plan's request: what its description was last written for


class FollowedIssue(Struct):
    number: int
    text: str = ""  # a fingerprint of the title and body that the item has
    is_open: bool = True
    waits: str = ""  # for what
    progress: str = ""  # a fingerprint of our last comment on its progress


class Added(Struct):
    """Items that are in the shared state in place of the backlog's file."""

    markdown: str
    order: float
    issue: FollowedIssue | None = None
