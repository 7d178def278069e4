"""Storing the files that a task changed as one commit. What it committed itself does not matter."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from sprint.backlog.model import is_plan
from sprint.system import files
from sprint.system.errors import MachineError
from sprint.system.git import literal
from sprint.system.secrets import Secrets
from sprint.workspace import git_config, leaks, paths, submodules
from sprint.workspace.workspace import OUTCOME_FILE, Workspace

# What tools leave behind. A new file of such a name is not part of the work.
_STRAYS = (
    f"/{OUTCOME_FILE}",
    *("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".coverage"),
    *(".DS_Store", "nohup.out", ".*.sw[op]", ".aider*.history*", ".aider.tags.cache*/"),
)
_EXACT_CASE = ("-c", "core.ignoreCase=false")
# An agent's own sandbox mounts over these, and may leave an empty file where there was none.
_PLACEHOLDERS = {
    *(".bashrc", ".bash_profile", ".zshrc", ".zprofile", ".profile", ".gitconfig", ".gitmodules"),
    *(".ripgreprc", ".mcp.json", ".vscode", ".idea", ".claude", ".codex", ".agents", ".gemini"),
}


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
    import pathspec

    expected = pathspec.GitIgnoreSpec.from_lines((*workspace.never_committed(), *_STRAYS, *keep))
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    ignored = workspace.git.fields(*listing, "--ignored", "--directory", "--no-empty-directory")
    backlog, copied = workspace.memo.backlog, workspace.memo.copied
    edited = workspace.git.fields(*listing, "--modified")
    return (
        [
            p
            for p in ignored
            if not (expected.match_file(p) or any(c.startswith(p) for c in copied))
        ],
        [path for path in edited if is_plan(path, backlog) and path not in copied],
    )


def take(workspace: Workspace, message: str, secrets: Secrets) -> tuple[str, list[str]]:
    """Returns the commit, and a description of each secret that was kept out of it."""
    base = workspace.memo.base
    workspace.unlock_index()
    for path, unpublished in submodules.unpublished(workspace).items():
        if unpublished not in ("", workspace.memo.submodules.get(path)):
            raise MachineError(f"it is inside the submodule {path}, which is another repository")
    renamed = _unstage_renames_of_case(workspace)
    changed = [*{*renamed, *_changed(workspace, "--modified", "--others", "--exclude-standard")}]
    left_out = _left_out_by_sparse_checkout(workspace) | _placeholders(workspace, changed)
    found = stage(workspace, [path for path in changed if path not in left_out], secrets, base)
    work = workspace.git("commit-tree", "-p", base, "-m", message, workspace.git("write-tree"))
    workspace.holds = (work, base)
    return work, found


def changed_by_hooks(workspace: Workspace) -> list[str]:
    """The tracked files that differ from the runner's index, and new ones that a hook staged."""
    listing = ("diff-index", "--cached", "--name-only", "--diff-filter=A", "-z", "HEAD", "--")
    staged = workspace.own_git_output(*listing).split("\0")[:-1]
    new = set(staged) - set(workspace.git.fields("ls-files", "-z"))
    added = _changed(workspace, "--others", only=sorted(new)) if new else []
    return _changed(workspace, "--modified") + added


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
    if git_config.value_of(workspace.user_config, "core.ignorecase") != "true":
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
        if not info.st_size and is_suspect and Path(path).name != ".gitkeep":
            found.add(path)
    return found and found - set(workspace.git.fields("ls-files", "-z"))


def _left_out_by_sparse_checkout(workspace: Workspace) -> set[str]:
    """If the agent made its checkout sparse, the files that this removed are not deleted."""
    if not os.path.lexists(workspace.path / ".git/info/sparse-checkout"):
        return set()
    entries = workspace.own_git_output("ls-files", "-t", "-z").split("\0")
    skipped = (entry[2:] for entry in entries if entry.startswith("S "))
    return {path for path in skipped if not paths.is_inside(workspace.path, path)}


def _changed(workspace: Workspace, *options: str, only: list[str] | None = None) -> list[str]:
    hidden = (f"--exclude={pattern}" for pattern in (*workspace.never_committed(), *_STRAYS))
    reply = workspace.run_git("ls-files", "-z", *options, *hidden, "--", *map(literal, only or ()))
    found = reply.text.split("\0")[:-1]
    # Generators such as `cargo new` make a repository, and git would not look inside that.
    nested = [path for path in found if path.endswith("/")]
    if nested := [path for path in nested if path[:-1] not in submodules.declared(workspace)]:
        for path in nested:
            files.remove(workspace.path / path / ".git")
        return _changed(workspace, *options, only=only)
    memo = workspace.memo
    left_out = {*memo.copied, *({memo.backlog} & set(found))}  # a folder may have replaced it
    found = [p.rstrip("/") for p in dict.fromkeys(found) if not is_plan(p, memo.backlog)]
    return [path for path in found if left_out.isdisjoint({path, *map(str, Path(path).parents)})]
