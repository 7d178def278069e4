"""Pull requests, through GitHub's `gh`."""

import json
import os
import shutil

from sprint.store.project import Project
from sprint.system import process
from sprint.system.errors import MachineError
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

_TIMEOUT = 60
_MAX_LISTED = "1000"


class ForgeError(MachineError):
    pass


def request_for(project: Project, head: str) -> str:
    """The URL of the branch's open request, if it has one."""
    return "".join(_listed(project, "--head", head, "--state", "open")[:1])


def open_request(project: Project, head: str, title: str, body: str) -> str:
    base = project.state.standing().branch
    options = ("--base", base, "--head", head, f"--title={title}", "--body-file", "-")
    return _gh(project, "create", *options, stdin=body).strip().rpartition("\n")[2]


def ended(project: Project, urls: set[str]) -> dict[str, bool]:
    """For those that are no longer open, whether they were merged."""
    unlisted = urls - set(_listed(project, "--state", "open")) if urls else set()
    states = {url: _gh(project, "view", url, "--json", "state") for url in unlisted}
    return {url: "MERGED" in state for url, state in states.items() if "OPEN" not in state}


def _listed(project: Project, *filters: str) -> list[str]:
    printed = _gh(project, "list", *filters, "--limit", _MAX_LISTED, "--json", "url")
    try:
        return [request["url"] for request in json.loads(printed)]
    except (ValueError, TypeError, KeyError):
        raise ForgeError(f"`gh pr list` printed {one_line(printed, 80)!r}; upgrade gh") from None


def _gh(project: Project, verb: str, *arguments: str, stdin: str = "") -> str:
    if not shutil.which("gh"):
        raise ForgeError('land = "pr" needs `gh` on PATH; install it, and run `gh auth login`')
    repository = project.git.setting(f"remote.{project.state.standing().remote}.url")
    env = {**os.environ, "GH_PROMPT_DISABLED": "1", "GH_REPO": repository}
    command = process.Command(["gh", "pr", verb, *arguments], project.root, env, stdin.encode())
    ending, output, error = process.capture(command, _TIMEOUT)
    if not ending.ok:
        raise ForgeError(f"`gh pr {verb}` {ending}: {one_line(scrubbed(error), 300)}")
    return output
