"""Fetching and pushing, with a time limit and no prompt."""

import shlex
import shutil
import signal
import time

from sprint.store.project import Project
from sprint.system import git, process, ref_locks
from sprint.system.clock import format_duration
from sprint.system.debug import log
from sprint.system.errors import MachineError
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

TIMEOUT = 300
FETCHED = "refs/sprint-remote"  # our copy of the sprint's own refs on the remote

_FETCH_TRIES = 3
_NO_SUCH_REF = 2  # the exit status of `git ls-remote --exit-code`


class Unreachable(MachineError):
    pass


def own_refs(project: Project) -> str:
    """Where the remote keeps this sprint's state and its unlanded work."""
    return f"{project.last_settings.remote_refs}/{project.state.setup.get().branch}"


def fetch(project: Project, timeout: float = TIMEOUT) -> None:
    project.assert_locked()
    setup = project.state.setup.get()
    wanted = (
        f"+refs/heads/{setup.branch}:{setup.ref}",
        f"+{own_refs(project)}/*:{FETCHED}/*",
    )
    options = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
    options += ["--unshallow"] * (project.common / "shallow").exists()  # the log has the landings
    for _ in range(_FETCH_TRIES):  # a ref may be replaced, or locked, just as it is fetched
        ending, error = _git(
            project, "fetch", *options, "--", setup.remote, *wanted, timeout=timeout
        )
        if ending.ok or ending.stopped:
            break
    if not ending.ok:
        if not ending.stopped and has_branch(project, setup.branch, timeout) is False:
            raise Unreachable(f"{setup.remote} has no branch {setup.branch}; push it there")
        cause = f"no answer in {format_duration(timeout)}" if ending.stopped else error
        raise Unreachable(f"cannot reach {setup.remote}: {cause}")


def push(project: Project, *refspecs: str, lease: str = "", dry_run: bool = False) -> str:
    """Returns why it was refused, if it was. Only a `lease`, `REF:OLD`, can replace a commit."""
    project.assert_locked()
    options = ["--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    options += [f"--force-with-lease={lease}"] * bool(lease) + ["--dry-run"] * dry_run
    ending, error = _git(project, "push", *options, "--", project.remote, *refspecs)
    return "" if ending.ok else error or f"`git push` {ending}"


def push_commit(project: Project, commit: str, ref: str, expected: str | None = None) -> str:
    """As `push`, with the commit's LFS content, which git's own hook would have sent.

    With `expected`, the ref must be at that commit. So one that was forced off does not come back.
    """
    if (project.common / "lfs/objects").is_dir() and shutil.which("git-lfs"):
        ending, error = _git(project, "lfs", "push", project.remote, commit)
        if not ending.ok:
            return error or f"`git lfs push` {ending}"
    return push(project, f"{commit}:{ref}", lease="" if expected is None else f"{ref}:{expected}")


def has_branch(project: Project, name: str, timeout: float = TIMEOUT) -> bool | None:
    """None if the remote does not answer."""
    query = ("--exit-code", "--", project.remote, f"refs/heads/{name}")
    return {0: True, _NO_SUCH_REF: False}.get(
        _git(project, "ls-remote", *query, timeout=timeout)[0].status
    )


def _git(
    project: Project, verb: str, *arguments: str, timeout: float = TIMEOUT
) -> tuple[process.Exit, str]:
    env = git.environment() | {"GIT_TERMINAL_PROMPT": "0"}
    quiet = [] if verb == "lfs" else ["--quiet"]
    program = git.Git(project.root, options=git.NO_SIDE_EFFECTS).program(verb)
    argv = [*program, verb, *quiet, *arguments]
    log("git %s %s (in %s)", verb, shlex.join(arguments), project.root)
    began = time.time()
    ending, _, error = process.capture(process.Command(argv, project.root, env), timeout)
    if ending.status == -signal.SIGKILL:
        locks = (*ref_locks.OF_OWN_REFS, f"{project.state.setup.get().ref}.lock", "shallow.lock")
        project.git.remove_stale_locks(locks, began)
    lines = (line for line in error.splitlines() if not line.startswith("hint:"))
    return ending, one_line(scrubbed(" ".join(lines)), 300)
