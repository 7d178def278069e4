"""GitHub as a `Forge`, through its program `gh`."""

import os
import re
import shutil
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, field

from sprint.backlog import imports
from sprint.backlog.drafts import MAX_DRAFTS, Draft
from sprint.remote.forge.protocol import EndedRequest, ForgeError, LoggedOut
from sprint.store.repository import Repository
from sprint.system import process
from sprint.system.debug import ignoring
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

_TIMEOUT = 60
_NEEDS_LOGIN = 4  # gh's exit status
_SSH_URL = re.compile(r"(?:ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|(?:[^@/:]+@)?([^@/:]+):(?!//))(.+)")
_MAX_LISTED = "1000"
_FORCE_COLOUR = ("CLICOLOR_FORCE", "GH_FORCE_TTY")  # with which gh colours its JSON too

Answer = TypeVar("Answer")


class _Request(Struct):
    url: str = ""
    state: str = "OPEN"
    head: str = field(name="headRefName", default="")
    is_from_fork: bool = field(name="isCrossRepository", default=False)


class _Issue(Struct):
    number: int
    title: str
    url: str
    body: str | None = None


class GitHub:
    name = "GitHub"

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def require_login(self) -> None:
        """Test the account in use. Without `--active`, any stale account fails the test."""
        status = ["auth", "status"]
        if host := urlsplit(_repository(self._repo)).hostname:
            status += ["--hostname", host]
        with ignoring("gh before 2.57 has no such flag", LoggedOut):
            _gh(self._repo, *status, "--active")
            return
        _gh(self._repo, *status)

    def request_for(self, head: str) -> str:
        return next(iter(_listed(self._repo, "--head", head, "--state", "open")), "")

    def open_request(self, head: str, base: str, title: str, body: str) -> str:
        options = ("--base", base, "--head", head, f"--title={title}", "--body-file", "-")
        printed = _gh(self._repo, "pr", "create", *options, stdin=body)
        return printed.strip().rpartition("\n")[2]

    def ended_requests(self, urls: set[str]) -> dict[str, EndedRequest]:
        if not urls:
            return {}
        ended = {}
        fields = ("--json", "state,headRefName,isCrossRepository")
        for url in urls - set(_listed(self._repo, "--state", "open")):
            request = _query(self._repo, _Request, "view", url, *fields)
            # An earlier release may have recorded a fork's request, which is not our work.
            is_merged = request.state == "MERGED" and not request.is_from_fork
            if request.state != "OPEN":
                ended[url] = EndedRequest(request.head, is_merged)
        return ended

    def review_command(self, url: str) -> str:
        return f"gh pr view {url}"

    def open_issues(self, labels: tuple[str, ...], repository: str) -> list[Draft]:
        limit = str(MAX_DRAFTS + 1)  # so that a list that is too long can be refused
        options = ["--state", "open", "--limit", limit, "--json", "number,title,body,url"]
        options += [f"--label={label}" for label in labels]
        if repository:
            options.append(f"--repo={repository}")
        printed = os.fsencode(_gh(self._repo, "issue", "list", *options))
        issues = imports.decode(printed, list[_Issue], "`gh issue list`")
        issues.sort(key=lambda issue: issue.number)
        return [Draft(f"issue-{x.number}", x.title, [x.body or ""], source=x.url) for x in issues]


def _listed(repo: Repository, *filters: str) -> list[str]:
    """List the URLs of requests from our own branches. `--head` also finds those of forks."""
    options = (*filters, "--limit", _MAX_LISTED, "--json", "url,isCrossRepository")
    requests = _query(repo, list[_Request], "list", *options)
    return [request.url for request in requests if not request.is_from_fork]


def _query(repo: Repository, shape: type[Answer], verb: str, *arguments: str) -> Answer:
    printed = _gh(repo, "pr", verb, *arguments)
    try:
        return msgspec.json.decode(printed, type=shape)
    except ValueError:
        raise ForgeError(f"`gh pr {verb}` printed {one_line(printed, 80)!r}; upgrade gh") from None


def _gh(repo: Repository, *arguments: str, stdin: str = "") -> str:
    name = f"`gh {' '.join(arguments[:2])}`"
    if not shutil.which("gh"):
        raise ForgeError(f"{name} needs `gh` on PATH; install it, and run `gh auth login`")
    env = {key: value for key, value in os.environ.items() if key not in _FORCE_COLOUR}
    env["GH_PROMPT_DISABLED"] = "1"
    if repo.remote:
        env["GH_REPO"] = _repository(repo)
    command = process.Command(["gh", *arguments], repo.root, env, stdin.encode())
    ending, output, error = process.capture(command, _TIMEOUT)
    problem = f"{name} {ending}: {one_line(scrubbed(error or output), 300)}"
    is_refused = ending.status == _NEEDS_LOGIN or "HTTP 401" in error or arguments[0] == "auth"
    if not ending.ok and is_refused:
        raise LoggedOut(f"{problem}; run `gh auth login`")
    if not ending.ok:
        raise ForgeError(problem)
    return output


def _repository(repo: Repository) -> str:
    """The remote's URL for gh, which would take an alias from ~/.ssh/config for the API's host."""
    url = _remote_url(repo)
    if not (ssh := _SSH_URL.fullmatch(url)):
        return url
    host = ssh[1] or ssh[2]
    if shutil.which("ssh") and not host.startswith("-"):
        command = process.Command(["ssh", "-G", host], repo.root, os.environ)
        found = re.search(r"^hostname (\S+)", process.capture(command, _TIMEOUT)[1], re.MULTILINE)
        host = found[1] if found else host
    if host == "ssh.github.com":
        host = "github.com"
    return f"https://{host}/{ssh[3].lstrip('/')}"


def _remote_url(repo: Repository) -> str:
    """Expand a short form by `insteadOf`. A web address stays, as does one with a local mirror."""
    url = repo.git.setting(f"remote.{repo.remote}.url")
    if url.startswith(("https://", "http://")):
        return url
    expanded = repo.git.run("remote", "get-url", "--", repo.remote).text
    return url if expanded.startswith(("/", "file:")) else expanded
