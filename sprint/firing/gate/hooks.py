"""The repository's git hooks. They run in the workspace, like all that an agent can edit."""

from sprint.firing.context import Firing, Result
from sprint.firing.gate import forbidden
from sprint.firing.prepare import CommandFailed, install, is_setup_exact
from sprint.firing.work import copy_refs_back
from sprint.store.endings import Ending, Failed
from sprint.system import process
from sprint.system.errors import MachineError
from sprint.system.text import one_line, printable
from sprint.workspace import paths, repository, snapshot

_MESSAGE_FILE = ".git/COMMIT_EDITMSG"
_PRE_COMMIT_PASSED = ".git/sprint-pre-commit-passed"
_CANNOT_START = (126, 127)  # the shell's exit statuses
_MAX_MESSAGE = 100_000
# As `git commit` would run them. That command itself would also run `post-commit`, too early.
_RUN = r"""
hooks=$(git rev-parse --git-path hooks) && PATH="$(git --exec-path):$PATH" || exit
export GIT_EDITOR=: GIT_INDEX_FILE=.git/index
run() {
    name=$1; shift
    if git config --get-regexp '^hook\..*\.event$' >/dev/null; then
        git hook run --ignore-missing "$name" -- "$@"
    elif [ -x "$hooks/$name" ]; then
        "$hooks/$name" "$@"
    fi
}
"""
_PRE_COMMIT = f"""export CI=true
run pre-commit && : > {_PRE_COMMIT_PASSED} || exit
"""
_ON_MESSAGE = f"""export CI=true
run prepare-commit-msg {_MESSAGE_FILE} message && run commit-msg {_MESSAGE_FILE}
"""


class MessageRefused(CommandFailed):
    """`pre-commit` passed, and then a hook that reads the message failed."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(f"a commit hook {result.ending}", result.output)
        self.subject = message.partition("\n")[0]


def before_commit(firing: Firing, base: str, message: str) -> str:
    """Stage what the hooks change, and return their message. One that fixed files runs again."""
    workspace = firing.workspace
    may_install_hooks = firing.settings.setup and not workspace.memo.setup_stamp
    if not (may_install_hooks or repository.may_have_hooks(workspace, repository.COMMIT_HOOKS)):
        return message
    workspace.clean(firing.settings.keep)  # a fresh clone has none of the agent's ignored files
    result, changed = _run_commit_hooks(firing, base, message)
    if changed and not result.ending.ok:
        result, _ = _run_commit_hooks(firing, base, message)
    if not (result.ending.ok or is_setup_exact(firing)):
        result, _ = _run_commit_hooks(firing, base, message, exact=True)
    if _has_refused_message(firing, result):
        raise MessageRefused(message, result)
    if not result.ending.ok:
        raise CommandFailed(f"a commit hook {result.ending}", result.output)
    edited = paths.read(workspace.path, _MESSAGE_FILE, _MAX_MESSAGE).decode(errors="replace")
    return firing.secrets.mask(printable(edited)).strip() or message


def accepts(firing: Firing, message: str) -> bool:
    """Whether the hooks that read a commit's message accept this one."""
    return _run_with_message(firing, _ON_MESSAGE, message).ending.ok


def after_landing(firing: Firing, commit: str) -> list[str]:
    """Run `post-commit`, and return flags. Nothing that goes wrong here undoes the landing."""
    workspace = firing.workspace
    flags: list[str] = []
    if not (commit and repository.may_have_hooks(workspace, ["post-commit"])):
        return flags
    try:
        workspace.check_out(commit, firing.settings.keep)
        install(firing, commit)
        ending = firing.run("post-commit", process.shell(f"{_RUN}run post-commit")).ending
        flags += copy_refs_back(firing)
        problem = "" if ending.ok else str(ending)
    except (Ending, MachineError, OSError) as error:
        problem = f"did not finish: {error}"
    if problem:
        flags.append(one_line(f"the post-commit hook {problem}", 200))
    return flags


def _has_refused_message(firing: Firing, result: Result) -> bool:
    """A hook that could not start or was stopped is broken, and has not judged the message."""
    ending = result.ending
    if ending.ok or ending.stopped or ending.status in _CANNOT_START:
        return False
    return paths.is_inside(firing.workspace.path, _PRE_COMMIT_PASSED)


def _run_with_message(firing: Firing, script: str, message: str) -> Result:
    paths.write(firing.workspace.path, _MESSAGE_FILE, f"{message}\n".encode())
    return firing.run("hooks", process.shell(_RUN + script))


def _run_commit_hooks(
    firing: Firing, base: str, message: str, *, exact: bool = False
) -> tuple[Result, list[str]]:
    workspace = firing.workspace
    install(firing, base, exact=exact)
    paths.remove(workspace.path, _PRE_COMMIT_PASSED)
    result = _run_with_message(firing, _PRE_COMMIT + _ON_MESSAGE, message)
    changed = snapshot.changed_by_hooks(workspace)
    if leaks := snapshot.stage(workspace, changed, firing.secrets, base):
        raise Failed(f"a hook added a secret: {', '.join(leaks)}")
    forbidden.refuse_protected(firing, changed)
    if changed and firing.changed and not workspace.git("diff-index", "--cached", base, "--"):
        raise Failed("a hook undid the whole change", result.output)
    firing.changed |= set(changed)
    return result, changed
