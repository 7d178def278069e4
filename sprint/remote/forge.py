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
from sprint.system.errors import MachineError
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

HEAD_PREFIXES = ("sprint/", "sprint-work/")
_TIMEOUT = 60
_NEEDS_LOGIN = 4  # gh's exit status
_SSH_URL = re.compile(r"(?:ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|(?:[^@/:]+@)?([^@/:]+):(?!//))(.+)")
_MAX_LISTED = "1000"


Answer = TypeVar("Answer")


class ForgeError(MachineError):
    pass


class LoggedOut(ForgeError):
    pass


class Request(Struct):
    url: str = ""
    state: str = "OPEN"
    head: str = field(name="headRefName", default="")

    @property
    def is_merged(self) -> bool:
        return self.state == "MERGED"


def require_login(project: Project) -> None:
    host = urlsplit(_repository(project)).hostname
    _gh(project, "auth", "status", *(["--hostname", host] if host else []))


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
    fields = ("--json", "state,headRefName")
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
    options = (*filters, "--limit", _MAX_LISTED, "--json", "url")
    return [request.url for request in _query(project, list[Request], "list", *options)]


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
    env = {**os.environ, "GH_PROMPT_DISABLED": "1"}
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
    url = project.git.setting(f"remote.{project.remote}.url")
    if not (ssh := _SSH_URL.fullmatch(url)):
        return url
    host = ssh[1] or ssh[2]
    if shutil.which("ssh") and not host.startswith("-"):
        command = process.Command(["ssh", "-G", host], project.root, os.environ)
        found = re.search(r"^hostname (\S+)", process.capture(command, _TIMEOUT)[1], re.MULTILINE)
        host = found[1] if found else host
    return f"https://{'github.com' if host == 'ssh.github.com' else host}/{ssh[3].lstrip('/')}"
