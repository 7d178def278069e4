"""Which tracked files `setup` depends on, and which of them have changed since it ran."""

from collections.abc import Iterable
from typing import NamedTuple

from sprint.system.git import SUBMODULE, pairs
from sprint.system.gitignore import matching
from sprint.workspace import plain_install, plan_edits
from sprint.workspace.workspace import Workspace


class IndexChange(NamedTuple):
    path: str
    status: str  # git's letter
    is_submodule: bool


def note(workspace: Workspace, command: str, declared: Iterable[str] | None) -> None:
    """Record the files that `setup` has just run on, and which of them are its inputs."""
    memo = workspace.memo
    memo.setup_command = command
    memo.setup_tree = workspace.git("write-tree")
    memo.setup_looks_for = []
    if declared is not None:
        memo.setup_inputs = [*declared]
    elif folders := plain_install.folders_of(workspace, command):
        memo.setup_inputs = plain_install.read_in(workspace, folders)
        memo.setup_looks_for = plain_install.looked_for(workspace, folders)
    else:
        memo.setup_inputs = ["*"]


def changes(workspace: Workspace, backlog: str) -> list[IndexChange] | None:
    """How the index differs from what `setup` ran on, apart from the backlog. None if unknown."""
    if not (tree := workspace.memo.setup_tree):
        return None
    listing = ("diff-index", "--cached", "-z", "--ignore-submodules=none", tree, "--")
    if (reply := workspace.git.run(*listing)).status:
        return None  # `git gc` has deleted the tree
    return [
        IndexChange(path, facts[-1], SUBMODULE in facts.lstrip(":").split()[:2])
        for facts, path in pairs(reply.fields)
        if not plan_edits.has_items_now(workspace, path, backlog)
    ]


def among(workspace: Workspace, changed: list[IndexChange]) -> list[IndexChange]:
    """The changes to inputs. A submodule is always one, and so is a path that `setup` wrote."""
    memo = workspace.memo
    inputs = {*matching(memo.setup_inputs, [each.path for each in changed]), *memo.made}
    came_or_went = [each.path for each in changed if each.status in "AD"]
    inputs.update(matching(memo.setup_looks_for, came_or_went), memo.rewritten)
    return [each for each in changed if each.is_submodule or each.path in inputs]
