"""What sprint asks of a forge. A call that fails raises `ForgeError`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from sprint.backlog.drafts import Draft
from sprint.system.errors import MachineError


class ForgeError(MachineError):
    pass


class LoggedOut(ForgeError):
    pass


class Comment(NamedTuple):
    id: str
    author: str
    is_trusted: bool
    text: str  # what a person sees of it
    mark: str  # what the runner made it for; empty if a person wrote it


class Thread(NamedTuple):
    id: str
    place: str
    comments: list[Comment]


class FailedCheck(NamedTuple):
    name: str
    link: str
    fails_on_base: bool


class PullRequest(NamedTuple):
    id: str
    number: int
    url: str
    is_open: bool
    is_merged: bool
    head: str  # the name of its branch; empty for a fork's
    head_commit: str
    base: str
    merge_commit: str
    has_conflict: bool
    failed_checks: list[FailedCheck]  # empty until all its checks have ended
    reviews: list[Comment]  # that ask for something
    threads: list[Thread]  # that are unresolved
    comments: list[Comment]


class Issue(NamedTuple):
    id: str
    number: int
    url: str
    title: str
    text: str  # what a person sees of it
    is_trusted: bool  # its author
    blockers: list[int]  # the open issues that the forge says it depends on
    comments: list[Comment]


class ForgeState(NamedTuple):
    requests: dict[str, PullRequest]  # by URL
    issues: list[Issue]  # the open ones that have the label, oldest first


class NewRequest(NamedTuple):
    head: str
    base: str
    title: str
    body: str
    is_draft: bool
    reviewers: Sequence[str]
    labels: Sequence[str]


class Forge(Protocol):
    name: str

    def require_login(self) -> None:
        """Raise `LoggedOut` unless the account in use works."""

    def why_not_its_remote(self) -> str:
        """Return the reason, if the remote is on another service."""

    def read(self, urls: Collection[str], label: str) -> ForgeState:
        """Read these pull requests, and the issues with this label if there is one."""

    def log_of(self, check: FailedCheck) -> str:
        """Return what a failed check printed, or nothing if that cannot be had."""

    def open_among(self, numbers: Collection[int]) -> set[int]:
        """Return those of the issues and pull requests that are open."""

    def is_vouched_for(self, issue: Issue, label: str) -> bool:
        """Return whether someone else has put the label on since its author last changed it."""

    def request_for(self, head: str) -> str:
        """Return the URL of the branch's open pull request, or "" if it has none."""

    def open_request(self, request: NewRequest) -> str:
        """Open a pull request, and return its URL."""

    def describe_request(self, request_id: str, body: str, *, is_ready: bool) -> None:
        """Replace its description. With `is_ready`, it is a draft no longer."""

    def comment(self, subject_id: str, text: str, mark: str) -> None:
        """Comment on an issue or a pull request. The mark shows later that the runner wrote it."""

    def edit_comment(self, comment: Comment, text: str) -> None: ...

    def reply(self, thread: Thread, text: str, mark: str) -> None: ...

    def review_command(self, url: str) -> str:
        """Return the command that shows a person this pull request."""

    def open_issues(self, labels: tuple[str, ...], repository: str) -> list[Draft]:
        """Return the open issues that have these labels, oldest first."""
