"""What a workspace's submodules hold that no commit of the project could."""

from sprint.system.git import SUBMODULE
from sprint.workspace import paths
from sprint.workspace.workspace import Workspace


def declared(workspace: Workspace) -> list[str]:
    if not paths.is_plain_file(workspace.path, ".gitmodules"):
        return []
    found = _paths_in(workspace, "--file=.gitmodules")
    return [path for path in found if _is_folder_inside(workspace, path)]


def no_longer_declared(workspace: Workspace) -> list[str]:
    """The submodules of the runner's index that a task has taken out of `.gitmodules`."""
    removed = set(_paths_in(workspace, "--blob=:.gitmodules")) - set(declared(workspace))
    return sorted(path for path in removed if _is_folder_inside(workspace, path))


def unpublished(workspace: Workspace) -> dict[str, str]:
    """For each submodule, a description of what in it no other clone could fetch."""
    return {path: _unpublished(workspace, path) for path in declared(workspace)}


def stage_moved(workspace: Workspace, staged: dict[str, str]) -> list[str]:
    """Stage the submodules that a task moved without checking them out, by path and commit.

    Returns those that it gave a commit which the base lacks, and which nothing has tried.
    """
    wanted = [path for path in declared(workspace) if path in staged] if staged else []
    if not (empty := [path for path in wanted if not (workspace.path / path / ".git").exists()]):
        return []
    entries = workspace.git.fields("ls-tree", "-r", "-d", "-z", workspace.memo.base)
    known = {entry.split()[2] for entry in entries if entry.startswith(SUBMODULE)}
    for path in (path for path in empty if staged[path] in known):
        workspace.git("update-index", "--add", "--cacheinfo", f"{SUBMODULE},{staged[path]},{path}")
    return [path for path in empty if staged[path] not in known]


def _paths_in(workspace: Workspace, source: str) -> list[str]:
    entries = workspace.git.run("config", source, "-z", "--get-regexp", r"\.path$").fields
    return [entry.partition("\n")[2] for entry in entries]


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
