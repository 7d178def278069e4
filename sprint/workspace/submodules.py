"""What a workspace's submodules hold that no commit of the project could."""

from sprint.system.git import SUBMODULE
from sprint.workspace import paths
from sprint.workspace.workspace import Workspace


def declared(workspace: Workspace) -> list[str]:
    if not paths.is_plain_file(workspace.path, ".gitmodules"):
        return []
    found = _paths_in(workspace, "--file=.gitmodules").values()
    return [path for path in found if _is_folder_inside(workspace, path)]


def no_longer_declared(workspace: Workspace) -> list[str]:
    """The submodules of the runner's index that a task has taken out of `.gitmodules`."""
    removed = set(_paths_in(workspace, "--blob=:.gitmodules").values()) - set(declared(workspace))
    return sorted(path for path in removed if _is_folder_inside(workspace, path))


def unpublished(workspace: Workspace) -> dict[str, str]:
    """For each submodule, a description of what in it no other clone could fetch."""
    return {path: _unpublished(workspace, path) for path in declared(workspace)}


def stage_moved(workspace: Workspace) -> None:
    """Stage the submodules that a task moved. Git sees only those that are checked out."""
    base, empty = workspace.memo.base, _not_checked_out(workspace)
    before = _paths_in(workspace, f"--blob={base}:.gitmodules")
    for key, path in _paths_in(workspace, "--file=.gitmodules").items():
        is_moved = path in empty and before.get(key, path) != path
        if is_moved and (commit := workspace.git.resolve(f"{base}:{before[key]}")):
            workspace.git("update-index", "--add", "--cacheinfo", f"{SUBMODULE},{commit},{path}")


def untried(workspace: Workspace, staged: dict[str, str]) -> list[str]:
    """The submodules to which a task gave another commit, without checking that out."""
    empty = (path for path in _not_checked_out(workspace) if path in staged) if staged else ()
    return [path for path in empty if workspace.git.resolve(f":0:{path}") != staged[path]]


def _not_checked_out(workspace: Workspace) -> list[str]:
    return [path for path in declared(workspace) if not (workspace.path / path / ".git").exists()]


def _paths_in(workspace: Workspace, source: str) -> dict[str, str]:
    """Each submodule's path, by the key that has its name."""
    entries = workspace.git.run("config", source, "-z", "--get-regexp", r"\.path$").fields
    return {key: path for key, _, path in (entry.partition("\n") for entry in entries)}


def _is_folder_inside(workspace: Workspace, path: str) -> bool:
    top = workspace.path
    is_below = top in (top / path).parents and not {"..", ".git"} & set(path.split("/"))
    return is_below and paths.is_inside(top, path) and paths.is_plain_folder(top / path)


def _unpublished(workspace: Workspace, path: str) -> str:
    if not (workspace.path / path / ".git").exists():
        return " ".join(sorted(entry.name for entry in (workspace.path / path).iterdir()))
    commits = ("rev-list", "-1", "HEAD", "--not", "--remotes", "--tags")
    edits = ("status", "--porcelain", "--", ":!*.pyc")
    return "".join(workspace.own_git_output("-C", path, *query) for query in (commits, edits))
