"""Fetching and pushing, with a time limit and no prompt."""

import shlex
import shutil
import signal
import time

from sprint.store.stored_sprint import StoredSprint
from sprint.system import git, process, ref_locks
from sprint.system.clock import format_duration
from sprint.system.debug import log
from sprint.system.errors import MachineError
from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

TIMEOUT = 300
FETCHED = "refs/sprint-remote"  # our copy of the sprint's own refs on the remote
HEAD_PREFIXES = ("sprint/", "sprint-work/")  # of the branches of pull requests

_FETCH_TRIES = 3
_NO_SUCH_REF = 2  # the exit status of `git ls-remote --exit-code`


class Unreachable(MachineError):
    pass


def own_refs(sprint: StoredSprint) -> str:
    """Where the remote keeps the state and the unlanded work of the repository's sprints."""
    return f"{sprint.repo.last_settings.remote_refs}/{sprint.main.branch_name}"


def fetch(sprint: StoredSprint, timeout: float = TIMEOUT) -> None:
    sprint.repo.assert_locked()
    setup = sprint.repo.state.setup.get()
    wanted = [f"+refs/heads/{setup.branch}:{setup.ref}", f"+{own_refs(sprint)}/*:{FETCHED}/*"]
    # As patterns, since a branch that was merged and deleted must not fail the fetch.
    wanted += (f"+refs/heads/{each.name}*:{each.ref}*" for each in sprint.all_live()[1:])
    if sprint.main.state.items(having="request"):  # their revisions start from these
        wanted += (f"+refs/heads/{x}*:refs/remotes/{setup.remote}/{x}*" for x in HEAD_PREFIXES)
    options = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
    if (sprint.repo.common / "shallow").exists():
        options.append("--unshallow")  # the log has the landings
    arguments = (*options, "--", setup.remote, *wanted)
    for _ in range(_FETCH_TRIES):  # a ref may be replaced, or locked, just as it is fetched
        ending, error = _git(sprint, "fetch", *arguments, timeout=timeout)
        if ending.ok:
            return
        if ending.stopped:
            error = f"no answer in {format_duration(timeout)}"
            break
    if not ending.stopped and has_branch(sprint, setup.branch, timeout) is False:
        raise Unreachable(f"{setup.remote} has no branch {setup.branch}; push it there")
    raise Unreachable(f"cannot reach {setup.remote}: {error}")


def fetch_branch(sprint: StoredSprint, name: str) -> str:
    """Fetch one branch, and return its tip."""
    ref = f"refs/remotes/{sprint.repo.remote}/{name}"
    options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--")
    ending, error = _git(sprint, "fetch", *options, sprint.repo.remote, f"+refs/heads/{name}:{ref}")
    if not ending.ok:
        raise Unreachable(f"cannot fetch {name}: {error}")
    return sprint.git.resolve(ref)


def push(sprint: StoredSprint, *refspecs: str, lease: str = "", dry_run: bool = False) -> str:
    """Returns why it was refused, if it was. Only a `lease`, `REF:OLD`, can replace a commit."""
    sprint.repo.assert_locked()
    options = ["--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    options += [f"--force-with-lease={lease}"] * bool(lease) + ["--dry-run"] * dry_run
    ending, error = _git(sprint, "push", *options, "--", sprint.repo.remote, *refspecs)
    return "" if ending.ok else error or f"`git push` {ending}"


def push_commit(sprint: StoredSprint, commit: str, ref: str, expected: str | None = None) -> str:
    """As `push`, with the commit's LFS content, which git's own hook would have sent.

    With `expected`, the ref must be at that commit. So one that was forced off does not come back.
    """
    if (sprint.repo.common / "lfs/objects").is_dir() and shutil.which("git-lfs"):
        ending, error = _git(sprint, "lfs", "push", sprint.repo.remote, commit)
        if not ending.ok:
            return error or f"`git lfs push` {ending}"
    return push(sprint, f"{commit}:{ref}", lease="" if expected is None else f"{ref}:{expected}")


def has_branch(sprint: StoredSprint, name: str, timeout: float = TIMEOUT) -> bool | None:
    """None if the remote does not answer."""
    query = ("--exit-code", "--", sprint.repo.remote, f"refs/heads/{name}")
    ending, _ = _git(sprint, "ls-remote", *query, timeout=timeout)
    return {0: True, _NO_SUCH_REF: False}.get(ending.status)


def _git(
    sprint: StoredSprint, verb: str, *arguments: str, timeout: float = TIMEOUT
) -> tuple[process.Exit, str]:
    env = git.environment() | {"GIT_TERMINAL_PROMPT": "0"}
    quiet = [] if verb == "lfs" else ["--quiet"]
    program = git.Git(sprint.repo.root, options=git.NO_SIDE_EFFECTS).program(verb)
    argv = [*program, verb, *quiet, *arguments]
    log("git %s %s (in %s)", verb, shlex.join(arguments), sprint.repo.root)
    began = time.time()
    ending, _, error = process.capture(process.Command(argv, sprint.repo.root, env), timeout)
    if ending.status == -signal.SIGKILL:
        locks = (*ref_locks.OF_OWN_REFS, f"{sprint.ref}.lock", "shallow.lock")
        sprint.git.remove_stale_locks(locks, began)
    lines = (line for line in error.splitlines() if not line.startswith("hint:"))
    return ending, one_line(scrubbed(" ".join(lines)), 300)
