"""Running GitHub's program `gh` for the sprint's remote."""

import os
import re
import shutil
from typing import Any
from urllib.parse import urlsplit

import msgspec

from sprint.remote.forge.protocol import ForgeError, LoggedOut
from sprint.store.repository import Repository
from sprint.system import process
from sprint.system.debug import ignoring
from sprint.system.patterns import regex
from sprint.system.secrets import FORGE_TOKEN, scrubbed
from sprint.system.text import one_line

_TIMEOUT = 60
_NEEDS_LOGIN = 4  # gh's exit status
_SSH_URL = regex(r"(?:ssh://(?:[^@/]+@)?([^:/]+)(?::\d+)?/|(?:[^@/:]+@)?([^@/:]+):(?!//))(.+)")
_FORCE_COLOUR = ("CLICOLOR_FORCE", "GH_FORCE_TTY")  # with which gh colours its JSON too


def run(repo: Repository, *arguments: str, stdin: str = "") -> str:
    name = f"`gh {' '.join(arguments[:2])}`"
    if not shutil.which("gh"):
        raise ForgeError(f"{name} needs `gh` on PATH; install it, and run `gh auth login`")
    env = {key: value for key, value in os.environ.items() if key not in _FORCE_COLOUR}
    env["GH_PROMPT_DISABLED"] = "1"
    if token := env.get(FORGE_TOKEN):
        env = {"GH_TOKEN": token, "GH_ENTERPRISE_TOKEN": token} | env
    if repo.remote:
        env["GH_REPO"] = repository_url(repo)
    command = process.Command(["gh", *arguments], repo.root, env, stdin.encode())
    ending, output, error = process.capture(command, _TIMEOUT)
    if ending.ok or _lacks_only_some_objects(output):
        return output
    problem = f"{name} {ending}: {one_line(scrubbed(error or output), 300)}"
    if ending.status == _NEEDS_LOGIN or "HTTP 401" in error or arguments[0] == "auth":
        raise LoggedOut(f"{problem}; run `gh auth login`")
    raise ForgeError(problem)


def graphql(repo: Repository, query: str, *, text: str = "", **variables: str) -> dict[str, Any]:
    """Run a query. `$owner` and `$name` are the repository's, and `$text` may be long."""
    options = ["--raw-field", f"query={query}", *host_option(repo)]
    options += (f"--raw-field={name}={value}" for name, value in variables.items())
    if "$owner" in query:
        options += ["--field", "owner={owner}", "--field", "name={repo}"]
    if text:
        options += ["--field", "text=@-"]
    printed = run(repo, "api", "graphql", *options, stdin=text)
    with ignoring("the error below says so", ValueError, KeyError):
        return msgspec.convert(msgspec.json.decode(printed, type=dict)["data"], dict[str, Any])
    raise ForgeError(f"`gh api` printed {one_line(printed, 80)!r}; upgrade gh")


def host_option(repo: Repository) -> list[str]:
    host = urlsplit(repository_url(repo)).hostname if repo.remote else None
    return ["--hostname", host] if host else []


def _lacks_only_some_objects(output: str) -> bool:
    """Whether it answers a query, apart from a request or an issue that does not exist."""
    with ignoring("then it is a failure like any other", ValueError, KeyError, TypeError):
        answer = msgspec.json.decode(output)
        kinds = {error["type"] for error in answer["errors"]}
        return bool(answer["data"]["repository"]) and kinds == {"NOT_FOUND"}
    return False


def repository_url(repo: Repository) -> str:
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
