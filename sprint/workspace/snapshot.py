"""Storing the files that a task changed as one commit. What it committed itself does not matter."""

import filecmp
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sprint.backlog.model import is_plan
from sprint.system import caches, files
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError
from sprint.system.git import SUBMODULE, literal, pairs, split_fields
from sprint.system.gitignore import matching
from sprint.system.secrets import Secrets
from sprint.system.text import listed
from sprint.workspace import copies, installed, leaks, paths, plan_edits, side_work, submodules
from sprint.workspace.git_config import value_of
from sprint.workspace.plain_install import LOCK_FILES
from sprint.workspace.workspace import OUTCOME_FILE, Workspace

# What tools leave behind. A new file of such a name is not part of the work.
_STRAYS = (
    f"/{OUTCOME_FILE}",
    *(f"{name}/" for name in caches.PYTHON),
    *(".coverage", ".DS_Store", "nohup.out", ".*.sw[op]"),
    *(".aider*.history*", ".aider.tags.cache*/"),
)
_MEANT_TO_BE_EMPTY = (".gitkeep", ".keep", "__init__.py", "py.typed")
_EXACT_CASE = ("-c", "core.ignoreCase=false")
# An agent's own sandbox mounts over these, and may leave an empty file where there was none.
_PLACEHOLDERS = {
    *(".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile", ".gitconfig", ".gitmodules"),
    *(".ripgreprc", ".mcp.json", ".vscode", ".idea", ".claude", ".codex", ".agents", ".gemini"),
}


class StoredWork(NamedTuple):
    commit: str
    secrets: list[str]  # a description of each that was kept out of it
    left_out: list[str]  # and of any other work that it lacks


class _Staged(NamedTuple):
    """What a task did to its own index."""

    added: set[str]
    removed: set[str]
    submodules: dict[str, str]  # the commit of each that it added or changed


def begin(workspace: Workspace, base: str, backlog: str) -> None:
    """From here until `end`, the workspace may hold the only copy of a task's work."""
    memo = workspace.memo
    memo.base, memo.backlog, memo.submodules = base, backlog, submodules.unpublished(workspace)
    workspace.save_memo()


def end(workspace: Workspace) -> None:
    if workspace.memo.base:
        workspace.memo.base = ""
        workspace.save_memo()


def dropped(workspace: Workspace, keep: Iterable[str]) -> tuple[list[str], list[str]]:
    """What a task wrote that no snapshot takes: its new ignored files, and the backlog's."""
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    git = workspace.git_tracking(workspace.installed_files())
    ignored = git.fields(*listing, "--ignored", "--directory", "--no-empty-directory")
    expected = matching((*workspace.installed_folders(), *_STRAYS, *keep), ignored)
    edited = _listed(workspace, "--modified", "--others", "--exclude-standard")
    plans = [path for path in edited if plan_edits.is_refused(workspace, path)]
    return sorted(set(ignored) - set(expected)), plans


def take(workspace: Workspace, firing_id: int, secrets: Secrets) -> StoredWork:
    base = workspace.memo.base
    workspace.unlock_index()
    for path, unpublished in submodules.unpublished(workspace).items():
        if unpublished not in ("", workspace.memo.submodules.get(path)):
            raise MachineError(f"it is inside the submodule {path}, which is another repository")
    left_out = side_work.keep(workspace, firing_id, secrets)
    added, removed, links = _staged_by_the_task(workspace)
    changed, plans = _work_in_files(workspace)
    locks, edits = _edits_to_installed_files(workspace, added)
    found = stage(workspace, [*changed, *locks], secrets, base)
    still_tracked = _untrack(workspace, removed)
    if ".gitmodules" in changed:
        submodules.stage_moved(workspace)
    untried = submodules.untried(workspace, links)
    forced = workspace.ignored(sorted(added - set(matching(_STRAYS, [*added]))))
    descriptions = {
        "an edit to {}, since only sprint edits the backlog": plans,
        "an edit to {}, which `setup` or `copy` makes": edits,
        "{}, which git ignores": forced,
        "the untracking of {}, which git does not ignore": still_tracked,
        "another commit for the submodule {}, which `setup` does not check out": untried,
    }
    left_out += [text.format(listed(names)) for text, names in descriptions.items() if names]
    message = f"Work of firing {firing_id}"
    work = workspace.git("commit-tree", "-p", base, "-m", message, workspace.git("write-tree"))
    workspace.holds = (work, base)
    return StoredWork(work, found, [secrets.mask(text) for text in left_out])


def _staged_by_the_task(workspace: Workspace) -> _Staged:
    own, changes = workspace.path / ".git/index", []
    if workspace.has_own_repository and own.is_file() and not filecmp.cmp(own, workspace.index):
        listing = (
            "diff-index",
            "--cached",
            "--ignore-submodules=none",
            "-z",
            workspace.memo.base,
            "--",
        )
        with ignoring("it broke its repository, so only its files count", MachineError):
            changes = pairs(split_fields(workspace.own_git_output(*listing)))
    staged = _Staged(set(), set(), {})
    for facts, path in changes:
        _, mode, _, commit, status = facts.split()
        if status == "A":
            staged.added.add(path)
        elif status == "D":
            staged.removed.add(path)
        if mode == SUBMODULE:
            staged.submodules[path] = commit
    return staged


def _work_in_files(workspace: Workspace) -> tuple[list[str], list[str]]:
    """The changed paths that are part of the work, and the plans whose edits are not."""
    options = ("--modified", "--others", "--exclude-standard")
    renamed = _unstage_renames_of_case(workspace)
    changed = _listed(workspace, *options)
    if ".gitmodules" in changed and (removed := submodules.no_longer_declared(workspace)):
        _update_index(workspace, removed, [])
        changed = _listed(workspace, *options)
    plans = [path for path in changed if plan_edits.is_refused(workspace, path)]
    skipped = _left_out_by_sparse_checkout(workspace) | _placeholders(workspace, changed)
    edited = [p for p in plans if p not in skipped and plan_edits.is_more_than_ticks(workspace, p)]
    return sorted({*renamed, *changed} - skipped - set(plans)), edited


def _edits_to_installed_files(
    workspace: Workspace, staged: set[str]
) -> tuple[list[str], list[str]]:
    """The lock files that `setup` made and the task edited or staged, and its other such edits."""
    edited = installed.edited(workspace)
    wanted = matching(LOCK_FILES, sorted({*edited, *staged.intersection(workspace.memo.made)}))
    locks = set(wanted) - set(workspace.ignored(wanted)) - set(workspace.memo.copied)
    return sorted(locks), sorted(set(edited) - locks) + copies.edited(workspace)


def _untrack(workspace: Workspace, removed: set[str]) -> list[str]:
    """Repeat `git rm --cached` for the files that git now ignores. Returns the others."""
    tracked = set(workspace.git.fields("ls-files", "-z")) if removed else set()
    wanted = sorted(p for p in removed & tracked if not is_plan(p, workspace.memo.backlog))
    _update_index(workspace, ignored := workspace.ignored(wanted), [])
    others = set(wanted) - set(ignored)
    return sorted(path for path in others if paths.is_inside(workspace.path, path))


def changed_by_hooks(workspace: Workspace) -> list[str]:
    """The tracked files that differ from the runner's index, and new ones that a hook staged."""
    listing = ("diff-index", "--cached", "--name-only", "--diff-filter=A", "-z", "HEAD", "--")
    staged = split_fields(workspace.own_git_output(*listing))
    new = set(staged) - set(workspace.git.fields("ls-files", "-z"))
    added = _listed(workspace, "--others", only=sorted(new)) if new else []
    changed = _listed(workspace, "--modified") + added
    return [path for path in changed if not plan_edits.is_refused(workspace, path)]


def stage(workspace: Workspace, changed: list[str], secrets: Secrets, base: str) -> list[str]:
    """Put these paths in the runner's index, without secrets. Returns what was kept out."""
    found = leaks.remove(workspace, changed, secrets, base)
    # A file whose folder became a link cannot be looked at, only removed.
    gone = [path for path in changed if not paths.is_inside(workspace.path, path)]
    _update_index(workspace, gone, sorted(set(changed) - set(gone)))
    return found


def stage_conflicted(workspace: Workspace, conflicts: list[str]) -> None:
    """Put each file in the runner's index as the merge left it, with its markers."""
    top = workspace.path
    present = [
        p for p in conflicts if paths.is_inside(top, p) and not paths.is_plain_folder(top / p)
    ]
    _update_index(workspace, conflicts, present)


def _update_index(workspace: Workspace, gone: list[str], present: list[str]) -> None:
    for flags, group in (("--force-remove", gone), ("--add --remove --replace", present)):
        if group:
            listed = os.fsencode("\0".join(group))
            update = ("update-index", *flags.split(), "-z", "--stdin")
            workspace.run_git(*_EXACT_CASE, *update, stdin=listed)


def _unstage_renames_of_case(workspace: Workspace) -> list[str]:
    """Where git ignores case, it does not see `readme` become `README`. Returns the new names."""
    if value_of(workspace.user_config, "core.ignorecase") != "true":
        return []
    tracked = {path.casefold(): path for path in workspace.git.fields("ls-files", "-z")}
    others = workspace.git.fields(*_EXACT_CASE, "ls-files", "-z", "--others", "--exclude-standard")
    renamed = {
        old: new
        for new in others
        if (old := tracked.get(new.casefold())) and not _is_spelled_so(workspace.path, old)
    }
    _update_index(workspace, [*renamed], [])
    return [new for new in renamed.values() if not is_plan(new, workspace.memo.backlog)]


def _is_spelled_so(top: Path, path: str) -> bool:
    steps = (top / part for part in (*reversed(Path(path).parents[:-1]), Path(path)))
    return all(step.parent.is_dir() and step in step.parent.iterdir() for step in steps)


def _placeholders(workspace: Workspace, changed: list[str]) -> set[str]:
    """New empty files that are read-only, or have a name that sandboxes protect."""
    found = set()
    for path in (path for path in changed if paths.is_plain_file(workspace.path, path)):
        info = (workspace.path / path).stat()
        is_suspect = stat.S_IMODE(info.st_mode) == 0o444 or Path(path).parts[0] in _PLACEHOLDERS
        if not info.st_size and is_suspect and Path(path).name not in _MEANT_TO_BE_EMPTY:
            found.add(path)
    return found and found - set(workspace.git.fields("ls-files", "-z"))


def _left_out_by_sparse_checkout(workspace: Workspace) -> set[str]:
    """If the agent made its checkout sparse, the files that this removed are not deleted."""
    if not os.path.lexists(workspace.path / ".git/info/sparse-checkout"):
        return set()
    entries = split_fields(workspace.own_git_output("ls-files", "-t", "-z"))
    skipped = (entry[2:] for entry in entries if entry.startswith("S "))
    return {path for path in skipped if not paths.is_inside(workspace.path, path)}


def _listed(workspace: Workspace, *options: str, only: list[str] | None = None) -> list[str]:
    """What `git ls-files` finds with these options, without what is installed or stray."""
    hidden = (f"--exclude={pattern}" for pattern in (*workspace.installed_folders(), *_STRAYS))
    reply = workspace.run_git("ls-files", "-z", *options, *hidden, "--", *map(literal, only or ()))
    found = reply.fields
    # Generators such as `cargo new` make a repository, and git would not look inside that.
    nested = [path for path in found if path.endswith("/")]
    if nested := [path for path in nested if path[:-1] not in submodules.declared(workspace)]:
        for path in nested:
            files.remove(workspace.path / path / ".git")
        return _listed(workspace, *options, only=only)
    backlog, not_work = workspace.memo.backlog, workspace.installed_files()
    if backlog in found:  # a folder may have replaced it
        found = [path for path in found if not path.startswith(f"{backlog}/")]
    names = (path.rstrip("/") for path in dict.fromkeys(found))
    return [path for path in names if not paths.is_among(path, not_work)]
