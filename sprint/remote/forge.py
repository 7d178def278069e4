"""Pull requests and issues, through GitHub's `gh`."""

import os
import re
import shutil
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, field

from sprint.store.project import Project
from sprint.system import process
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

HEAD_PREFIXES = ("sprint/", "sprint-work/")
_TIMEOUT = 60
_NEEDS_LOGIN = 4  # gh's exit status
_SSH_URL = re.compile(r"(?:ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|(?:[^@/:]+@)?([^@/:]+):(?!//))(.+)")
_MAX_LISTED = "1000"
_FORCE_COLOUR = ("CLICOLOR_FORCE", "GH_FORCE_TTY")  # with which gh colours its JSON too


Answer = TypeVar("Answer")


class ForgeError(MachineError):
    pass


class LoggedOut(ForgeError):
    pass


class Request(Struct):
    url: str = ""
    state: str = "OPEN"
    head: str = field(name="headRefName", default="")
    is_from_fork: bool = field(name="isCrossRepository", default=False)

    @property
    def is_merged(self) -> bool:
        """Whether our work was merged. An earlier release may have recorded a fork's request."""
        return self.state == "MERGED" and not self.is_from_fork


def require_login(project: Project) -> None:
    """Test the account in use. Without `--active`, any stale account fails the test."""
    host = urlsplit(_repository(project)).hostname
    status = ["auth", "status", *(["--hostname", host] if host else [])]
    with ignoring("gh before 2.57 has no such flag", LoggedOut):
        _gh(project, *status, "--active")
        return
    _gh(project, *status)


def request_for(project: Project, head: str) -> str:
    """The URL of the branch's open request, if it has one."""
    return "".join(_listed(project, "--head", head, "--state", "open")[:1])


def open_request(project: Project, head: str, title: str, body: str) -> str:
    base = project.state.setup.get().branch
    options = ("--base", base, "--head", head, f"--title={title}", "--body-file", "-")
    return _gh(project, "pr", "create", *options, stdin=body).strip().rpartition("\n")[2]


def ended(project: Project, urls: set[str]) -> dict[str, Request]:
    """By URL, the pull requests that are no longer open."""
    unlisted = urls - set(_listed(project, "--state", "open")) if urls else set()
    fields = ("--json", "state,headRefName,isCrossRepository")
    found = {url: _query(project, Request, "view", url, *fields) for url in unlisted}
    return {url: request for url, request in found.items() if request.state != "OPEN"}


def open_issues(project: Project, labels: tuple[str, ...], repository: str, most: int) -> bytes:
    """As JSON. It asks for one too many, so that a list that is too long can be refused."""
    options = ["--state", "open", "--limit", str(most + 1), "--json", "number,title,body,url"]
    options += [f"--label={label}" for label in labels] + [f"--repo={repository}"] * bool(
        repository
    )
    return os.fsencode(_gh(project, "issue", "list", *options))


def _listed(project: Project, *filters: str) -> list[str]:
    """The URLs of requests from our own branches. `--head` also finds a fork's of that name."""
    options = (*filters, "--limit", _MAX_LISTED, "--json", "url,isCrossRepository")
    requests = _query(project, list[Request], "list", *options)
    return [request.url for request in requests if not request.is_from_fork]


def _query(project: Project, shape: type[Answer], verb: str, *arguments: str) -> Answer:
    printed = _gh(project, "pr", verb, *arguments)
    try:
        return msgspec.json.decode(printed, type=shape)
    except ValueError:
        raise ForgeError(f"`gh pr {verb}` printed {one_line(printed, 80)!r}; upgrade gh") from None


def _gh(project: Project, *arguments: str, stdin: str = "") -> str:
    name = f"`gh {' '.join(arguments[:2])}`"
    if not shutil.which("gh"):
        raise ForgeError(f"{name} needs `gh` on PATH; install it, and run `gh auth login`")
    env = {key: value for key, value in os.environ.items() if key not in _FORCE_COLOUR}
    env["GH_PROMPT_DISABLED"] = "1"
    if project.remote:
        env["GH_REPO"] = _repository(project)
    command = process.Command(["gh", *arguments], project.root, env, stdin.encode())
    ending, output, error = process.capture(command, _TIMEOUT)
    problem = f"{name} {ending}: {one_line(scrubbed(error or output), 300)}"
    is_refused = ending.status == _NEEDS_LOGIN or "HTTP 401" in error or arguments[0] == "auth"
    if not ending.ok and is_refused:
        raise LoggedOut(f"{problem}; run `gh auth login`")
    if not ending.ok:
        raise ForgeError(problem)
    return output


def _repository(project: Project) -> str:
    """The remote's URL for gh, which would take an alias from ~/.ssh/config for the API's host."""
    url = _remote_url(project)
    if not (ssh := _SSH_URL.fullmatch(url)):
        return url
    host = ssh[1] or ssh[2]
    if shutil.which("ssh") and not host.startswith("-"):
        command = process.Command(["ssh", "-G", host], project.root, os.environ)
        found = re.search(r"^hostname (\S+)", process.capture(command, _TIMEOUT)[1], re.MULTILINE)
        host = found[1] if found else host
    return f"https://{'github.com' if host == 'ssh.github.com' else host}/{ssh[3].lstrip('/')}"


def _remote_url(project: Project) -> str:
    """Expand a short form by `insteadOf`. A web address stays, since it may lead to a mirror."""
    url = project.git.setting(f"remote.{project.remote}.url")
    if url.startswith(("https://", "http://")):
        return url
    return project.git.run("remote", "get-url", "--", project.remote).text
