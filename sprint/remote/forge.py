"""Pull requests and issues, through GitHub's `gh`."""

import os
import shutil
from typing import TypeVar

import msgspec
from msgspec import Struct

from sprint.store.project import Project
from sprint.system import process
from sprint.system.errors import MachineError
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

_TIMEOUT = 60
_MAX_LISTED = "1000"


Answer = TypeVar("Answer")


class ForgeError(MachineError):
    pass


class _Request(Struct):
    url: str = ""
    state: str = "OPEN"


def request_for(project: Project, head: str) -> str:
    """The URL of the branch's open request, if it has one."""
    return "".join(_listed(project, "--head", head, "--state", "open")[:1])


def open_request(project: Project, head: str, title: str, body: str) -> str:
    base = project.state.setup.get().branch
    options = ("--base", base, "--head", head, f"--title={title}", "--body-file", "-")
    return _gh(project, "pr", "create", *options, stdin=body).strip().rpartition("\n")[2]


def ended(project: Project, urls: set[str]) -> dict[str, bool]:
    """Map each pull request that is no longer open to whether it was merged."""
    unlisted = urls - set(_listed(project, "--state", "open")) if urls else set()
    states = {
        url: _query(project, _Request, "view", url, "--json", "state").state for url in unlisted
    }
    return {url: state == "MERGED" for url, state in states.items() if state != "OPEN"}


def open_issues(project: Project, labels: tuple[str, ...], repository: str, most: int) -> bytes:
    """As JSON. It asks for one too many, so that a list that is too long can be refused."""
    options = ["--state", "open", "--limit", str(most + 1), "--json", "number,title,body,url"]
    options += [f"--label={label}" for label in labels] + [f"--repo={repository}"] * bool(
        repository
    )
    return os.fsencode(_gh(project, "issue", "list", *options))


def _listed(project: Project, *filters: str) -> list[str]:
    options = (*filters, "--limit", _MAX_LISTED, "--json", "url")
    return [request.url for request in _query(project, list[_Request], "list", *options)]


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
        env["GH_REPO"] = project.git.setting(f"remote.{project.remote}.url")
    command = process.Command(["gh", *arguments], project.root, env, stdin.encode())
    ending, output, error = process.capture(command, _TIMEOUT)
    if not ending.ok:
        raise ForgeError(f"{name} {ending}: {one_line(scrubbed(error), 300)}")
    return output
