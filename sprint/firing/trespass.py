"""A worktree shares the user's branches and stash. This undoes what an agent did to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sprint.firing.context import Firing
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Failed


@contextmanager
def guarding(firing: Firing) -> Iterator[None]:
    own_log = Path(firing.worktree.memo.git_dir, "logs", "HEAD")
    stash_log = firing.project.common / "logs" / "refs" / "stash"
    seen, stashes = len(_reflog(own_log)), _stashes(stash_log)
    try:
        yield
    finally:
        _move_branch_back(firing, _reflog(own_log)[seen:])
        left = _stashes(stash_log)
        popped = [c for c in stashes if c not in left and _restore(firing, c, stashes[c])]
    if popped:
        raise Failed("it popped a stash of the owner's, which is back in `git stash list`")


def _move_branch_back(firing: Firing, moves: list[str]) -> None:
    """A commit made with the branch checked out is in both reflogs, word for word."""
    project, branch = firing.project, firing.plan.view.branch
    ref = f"refs/heads/{branch.name}"
    shared = set(_reflog(project.common / "logs" / ref)) if moves else set()
    if not (own := [line.split() for line in moves if line in shared]):
        return
    with project.lock():
        undone = project.git.run("update-ref", ref, own[0][0], own[-1][1]).status == 0
        if not undone:
            text = f"The agent of firing {firing.record.id} put {own[-1][1][:8]} on {branch.name}"
            project.announce(MessageKind.WARNING, f"{text}, past the gate; look at it")


def _restore(firing: Firing, stash: str, message: str) -> bool:
    """The user may have popped it too. It was the agent if its changes are in the worktree."""
    git, worktree = firing.project.git, firing.worktree
    stashed = set(git.run("diff", "--name-only", f"{stash}^", stash).text.splitlines())
    changed = set(worktree.git.run("diff", "--name-only", worktree.memo.base).text.splitlines())
    if stashed and stashed <= changed:
        git("stash", "store", "--message", message, stash)
        return True
    firing.record.flags.append(
        f"a stash went meanwhile; `git stash store {stash[:12]}` undoes that"
    )
    return False


def _stashes(log: Path) -> dict[str, str]:
    return {line.split()[1]: line.partition("\t")[2] for line in _reflog(log)}


def _reflog(file: Path) -> list[str]:
    return file.read_text("utf-8", "replace").split("\n")[:-1] if file.is_file() else []
