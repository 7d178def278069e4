"""Keeping work that a task left outside its files: in a stash, on a branch or in a worktree."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sprint.store.records import aside_ref
from sprint.system import files
from sprint.system.errors import MachineError
from sprint.system.git import SUBMODULE, git_dir_of, split_fields
from sprint.system.patterns import regex
from sprint.system.secrets import Secrets
from sprint.system.text import one_line
from sprint.workspace import leaks, paths, refs
from sprint.workspace.workspace import Workspace

_MAX_LOG = 1_000_000
_MAX_KEPT = 20
_STASHED = regex(r"^\w+ ([0-9a-f]{40,64}) ", re.MULTILINE)
_LEFT_DETACHED = regex(r"\tcheckout: moving from ([0-9a-f]{40,64}) ")
_COMMIT = regex(r"^[0-9a-f]{40,64}$", re.MULTILINE)


def keep(workspace: Workspace, firing_id: int, secrets: Secrets) -> list[str]:
    """Put each such piece of work under a ref in the user's repository, and describe it."""
    if not workspace.has_own_repository:
        return []
    _close_worktrees(workspace)
    if all(each.name == "info" for each in workspace.path.glob(".git/objects/*")):
        return []  # the task made no objects
    try:
        return _keep_commits(workspace, firing_id, secrets)
    except MachineError as error:
        return [f"any stash or branch, since {error}"]


def _keep_commits(workspace: Workspace, firing_id: int, secrets: Secrets) -> list[str]:
    known = {ref.object for ref in refs.of_the_user(workspace.repo)} | {workspace.memo.base}
    found = _unmerged(workspace, known)
    notes = []
    for commit, name in [*found.items()][:_MAX_KEPT]:
        if leaks.are_in_commits(workspace, [commit, *(f"^{each}" for each in known)], secrets):
            notes.append(f"{name}, which holds a secret or a copied file and is not kept")
            continue
        refs.copy_objects(workspace, {commit}, known)
        workspace.repo.git("update-ref", ref := aside_ref(firing_id, commit), commit)
        notes.append(f"{name}, which is kept as {ref}")
    if len(found) > _MAX_KEPT:
        notes.append(f"{len(found) - _MAX_KEPT:,} more stashes or branches, which are not kept")
    return notes


def _close_worktrees(workspace: Workspace) -> None:
    """Stash what is uncommitted in each worktree. Delete those in or beside the workspace."""
    for folder in sorted(_worktree_folders(workspace), reverse=True):  # inner ones first
        git = partial(workspace.own_git_output, "-C", str(folder))
        if is_deleted := workspace.path.parent in folder.parents:
            _make_plain_files(folder, git)
        git("add", "--update")  # `git stash` refuses a conflict, and a file after `git add -N`
        git("stash", "--quiet", "--include-untracked")
        if is_deleted:
            files.remove(folder)


def _make_plain_files(worktree: Path, git: Callable[..., str]) -> None:
    """Turn its submodules and nested repositories into files, since `git stash` would skip them."""
    entries = split_fields(git("ls-files", "-z", "--stage"))
    links = (entry.partition("\t")[2] for entry in entries if entry.startswith(SUBMODULE))
    if filled := [name for name in links if any((worktree / name).glob("*"))]:
        git("update-index", "--force-remove", "--", *filled)
    for folder, subfolders, names in os.walk(worktree):
        if folder != str(worktree) and ".git" in (*subfolders, *names):
            files.remove(Path(folder, ".git"))


def _worktree_folders(workspace: Workspace) -> set[Path]:
    """Where git has recorded them, and where in the workspace they may have been moved."""
    if not (records := _worktrees(workspace)):
        return set()
    top = workspace.path
    links = [top / name / _read(workspace, f"{name}/gitdir").strip() for name in records]
    untracked = workspace.git.fields("ls-files", "-z", "--others")  # with a repository as one entry
    links += [top / name / ".git" for name in untracked if name.endswith("/")]
    folders = {Path(os.path.realpath(link)).parent for link in links}
    linked = (folder for folder in folders if paths.is_plain_file(folder, ".git"))
    return {folder for folder in linked if git_dir_of(folder).parent == top / ".git/worktrees"}


def _worktrees(workspace: Workspace) -> list[str]:
    """The folders in which git keeps its record of each worktree."""
    return [f".git/worktrees/{each.name}" for each in workspace.path.glob(".git/worktrees/*/")]


def _unmerged(workspace: Workspace, known: set[str]) -> dict[str, str]:
    """A name for each tip that is not in HEAD, the user's repository or a remote's branch."""
    own = refs.of_the_workspace(workspace)
    fetched = {ref.object for ref in own if ref.name.startswith("refs/remotes/")}
    tips = _tips(workspace, own)
    revisions = "\n".join((*tips, "^HEAD", *(f"^{each}" for each in known | fetched))).encode()
    query = ("rev-list", "--ignore-missing", "--parents", "--stdin")
    rows = [line.split() for line in workspace.own_git_output(*query, stdin=revisions).splitlines()]
    last = {row[0] for row in rows} - {parent for row in rows for parent in row[1:]}
    return {commit: name for commit, name in tips.items() if commit in last}


def _tips(workspace: Workspace, own: list[refs.Ref]) -> dict[str, str]:
    """A name for each commit that may hold work."""
    heads = "".join(_read(workspace, f"{name}/HEAD") for name in _worktrees(workspace))
    detached = _COMMIT.findall(heads) + _LEFT_DETACHED.findall(_read(workspace, ".git/logs/HEAD"))
    tips = dict.fromkeys(detached, "commits on a detached HEAD")
    for ref in own:
        tips[ref.object] = f"the branch {one_line(ref.name.split('/', 2)[-1], 80)}"
    stashes = _STASHED.findall(_read(workspace, ".git/logs/refs/stash"))
    return tips | dict.fromkeys(stashes, "a stash")


def _read(workspace: Workspace, path: str) -> str:
    return os.fsdecode(paths.read(workspace.path, path, _MAX_LOG))
