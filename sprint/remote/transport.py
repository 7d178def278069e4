"""Fetching and pushing, with a time limit and no prompt. Needs the project's lock."""

import os

from sprint.settings import config
from sprint.store.project import Project
from sprint.system import process
from sprint.system.clock import span
from sprint.system.errors import MachineError
from sprint.system.git import NO_UPKEEP
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

TIMEOUT = 300
FETCHED = "refs/sprint-remote"  # our copy of the sprint's own refs on the remote

_FETCH_TRIES = 3


class Unreachable(MachineError):
    pass


def own_refs(project: Project) -> str:
    """Where the remote keeps this sprint's state and its unlanded work."""
    standing = project.state.standing()
    return f"{config.parse(standing.settings).remote_refs}/{standing.branch}"


def fetch(project: Project, timeout: float = TIMEOUT) -> None:
    standing = project.state.standing()
    wanted = (
        f"+refs/heads/{standing.branch}:{standing.ref}",
        f"+{own_refs(project)}/*:{FETCHED}/*",
    )
    options = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
    options += ["--unshallow"] * (project.common / "shallow").exists()  # the log has the landings
    for _ in range(_FETCH_TRIES):  # a ref may be replaced, or locked, just as it is fetched
        ending, error = _git(
            project, "fetch", *options, "--", standing.remote, *wanted, timeout=timeout
        )
        if ending.ok or ending.stopped:
            break
    if not ending.ok:
        if "couldn't find remote ref" in error:
            raise Unreachable(f"{standing.remote} has no branch {standing.branch}; push it there")
        cause = f"no answer in {span(timeout)}" if ending.stopped else error
        raise Unreachable(f"cannot reach {standing.remote}: {cause}")


def push(project: Project, *refspecs: str, lease: str = "", dry_run: bool = False) -> str:
    """Returns why it was refused, if it was. Only a `lease`, `REF:OLD`, can replace a commit."""
    options = ["--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    options += [f"--force-with-lease={lease}"] * bool(lease) + ["--dry-run"] * dry_run
    ending, error = _git(
        project, "push", *options, "--", project.state.standing().remote, *refspecs
    )
    return "" if ending.ok else error or f"`git push` {ending}"


def _git(
    project: Project, verb: str, *arguments: str, timeout: float = TIMEOUT
) -> tuple[process.Exit, str]:
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    argv = ["git", *NO_UPKEEP, verb, "--quiet", *arguments]
    ending, _, error = process.capture(process.Command(argv, project.root, env), timeout)
    lines = (line for line in error.splitlines() if not line.startswith("hint:"))
    return ending, one_line(scrubbed(" ".join(lines)), 300)
