"""What sprint asks of a forge. A call that fails raises `ForgeError`."""

from typing import NamedTuple, Protocol

from sprint.backlog.drafts import Draft
from sprint.system.errors import MachineError


class ForgeError(MachineError):
    pass


class LoggedOut(ForgeError):
    pass


class EndedRequest(NamedTuple):
    head: str  # the name of its branch
    is_merged: bool


class Forge(Protocol):
    name: str

    def require_login(self) -> None:
        """Raise `LoggedOut` unless the account in use works."""

    def request_for(self, head: str) -> str:
        """Return the URL of the branch's open pull request, or "" if it has none."""

    def open_request(self, head: str, base: str, title: str, body: str) -> str:
        """Open a pull request, and return its URL."""

    def ended_requests(self, urls: set[str]) -> dict[str, EndedRequest]:
        """Return those of the pull requests that are no longer open, by URL."""

    def review_command(self, url: str) -> str:
        """Return the command that shows a person this pull request."""

    def open_issues(self, labels: tuple[str, ...], repository: str) -> list[Draft]:
        """Return the open issues that have these labels, oldest first."""
