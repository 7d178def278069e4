"""Workspace: a clean worktree at the branch's tip, with what `copy` and `setup` bring."""

import os
import shutil
from pathlib import Path

from sprint.firing.context import Firing
from sprint.store.endings import Failed, Held
from sprint.store.records import HoldKind
from sprint.system import files, process
from sprint.system.git import Git, literal
from sprint.system.text import digest
from sprint.workspace.worktree import Worktree

_MAX_LISTED = 200
_DEPENDENCY_FILES = (
    "*.lock",
    "*.lockb",
    "*-lock.json",
    "*-lock.yaml",
    "*.lockfile",
    "pylock*.toml",
    "go.sum",
    "go.mod",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "requirements*.txt",
    "requirements/*.txt",
    ".gitmodules",
)


def prepare_workspace(firing: Firing) -> None:
    firing.doing("workspace")
    tip = firing.plan.view.branch.tip
    firing.worktree.ensure(tip)
    firing.worktree.memo.copied = []
    firing.worktree.check_out(tip, firing.settings.keep)
    copy_files(firing)
    try:
        run_setup(firing)
    except Failed as failure:
        reason = f"{failure.reason} on {firing.plan.view.branch.name}; fix it"
        raise Held(HoldKind.BASELINE, reason, failure.output) from None


def copy_files(firing: Firing) -> None:
    """Bring untracked files from the checkout. Ignored hooks come too, or git would skip them."""
    hooks = hooks_path(firing.checkout)
    wanted = [*firing.settings.copy]
    if hooks and not hooks.is_absolute() and not {"..", ".git"} & set(hooks.parts):
        wanted.append(literal(str(hooks)))
    if not wanted:
        return
    paths = Git(firing.checkout).fields("ls-files", "-z", "--others", "--", *wanted)
    paths = [path for path in paths if (firing.checkout / path).is_file()]
    for path in paths:
        source, target = firing.checkout / path, firing.worktree.path / path
        target.parent.mkdir(parents=True, exist_ok=True)
        files.remove(target)
        shutil.copy2(source, target)
        firing.secrets.guess_from_file(source)
    firing.worktree.memo.copied = paths


def run_setup(firing: Firing) -> None:
    """Run `setup`, unless it has run here for these very lock files."""
    worktree, command = firing.worktree, firing.settings.setup
    git, memo = worktree.git, worktree.memo
    patterns = [f":(glob)**/{name}" for name in _DEPENDENCY_FILES]
    stamp = digest(command, git("ls-files", "--stage", "--", *patterns)) if command else ""
    if stamp == memo.setup_stamp and all(
        os.path.lexists(worktree.path / path) for path in memo.made
    ):
        return
    memo.setup_stamp, memo.made, memo.folders = "", [], []
    worktree.save_memo()
    worktree.clean(firing.settings.keep)
    if not command:
        return
    result = firing.run("setup", process.shell(command))
    if not result.ending.ok:
        raise Failed(f"`setup` {result.ending}", result.output)
    # Its edits to tracked files are not the agent's.
    git("checkout-index", "--all", "--force", "-u")
    _note_what_setup_made(worktree)
    memo.setup_stamp = stamp
    worktree.save_memo()


def _note_what_setup_made(worktree: Worktree) -> None:
    """An ignored or large folder counts as a whole. In any other the agent may add files."""
    git, memo, others = worktree.git, worktree.memo, ("ls-files", "-z", "--others")
    ignored = git.fields(*others, "--directory", "--ignored", "--exclude-standard")
    for path in git.fields(*others, "--directory"):
        is_open = path.endswith("/") and path not in ignored
        if is_open and len(inside := git.fields(*others, "--", literal(path))) <= _MAX_LISTED:
            memo.folders.append(path)
            memo.made += inside
        else:
            memo.made.append(path)
    memo.made = [p for p in memo.made if p not in memo.copied and "__pycache__" not in p]


def has_hooks(firing: Firing) -> bool:
    folder = firing.worktree.path / (hooks_path(firing.checkout) or firing.project.common / "hooks")
    return folder.is_dir() and any(hook.suffix != ".sample" for hook in folder.iterdir())


def hooks_path(checkout: Path) -> Path | None:
    setting = Git(checkout).setting("--type=path", "core.hooksPath")
    return Path(setting) if setting else None
