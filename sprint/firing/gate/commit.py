"""Making the commit that would land, from what is staged in the runner's index."""

from typing import NamedTuple

from sprint.backlog.model import MAX_BYTES
from sprint.branch import trailers
from sprint.branch.backlog_commits import commit_tree
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.documents import entry_at
from sprint.branch.view import View
from sprint.firing.context import Firing
from sprint.firing.gate import hooks
from sprint.firing.work import keep_under_ref
from sprint.store.endings import Conflicted, Held
from sprint.store.records import HoldKind, gate_ref
from sprint.system.debug import ignoring
from sprint.system.errors import BacklogError
from sprint.system.text import one_line
from sprint.workspace import git_config, paths
from sprint.workspace.workspace import Workspace


class NewCommit(NamedTuple):
    id: str
    flags: list[str]


def make_commit(
    firing: Firing, parents: list[str], message: str, view: View | None = None
) -> NewCommit:
    """Run the hooks, add the view's backlog edit and the trailers, and commit."""
    workspace, sprint, base = firing.workspace, firing.sprint, parents[0]
    workspace.memo.backlog = (view and view.path) or workspace.memo.backlog
    text, own_trailers = trailers.split(message)
    text = hooks.before_commit(firing, base, text)
    flags = []
    if view and view.document.path and (edit := firing.task.backlog_edit(view)):
        ticked = _edit_backlog(workspace, view.document.path, edit)
        flags = _update_archived_plan(firing, view, base, ticked)
    tree = workspace.git("write-tree")
    text = trailers.with_name(trailers.append(text, own_trailers), sprint.name)
    may_sign = bool(git_config.value_of(workspace.user_config, git_config.SIGNING))
    try:
        commit = commit_tree(sprint.repo, tree, parents, text, may_sign=may_sign)
    except Held as refusal:
        raise Held(HoldKind.BASELINE, f"{refusal.reason} (signing or identity)") from None
    keep_under_ref(sprint.repo, gate_ref(firing.record.id), commit)
    return NewCommit(commit, flags)


def _edit_backlog(workspace: Workspace, path: str, edit: BacklogEdit) -> bytes:
    """Edit the index's version of the file, so that an agent's or a hook's edits do not count."""
    paths.remove(workspace.path, path)
    workspace.run_git("checkout-index", "--force", "--", path)
    before = paths.read(workspace.path, path, MAX_BYTES + 1)
    if (after := edit.apply(before)) == before and edit.untick is None:
        raise Conflicted(f"the item is not open in the committed {path}")
    (workspace.path / path).write_bytes(after)
    workspace.run_git("update-index", "--", path)
    return after


def _update_archived_plan(firing: Firing, view: View, base: str, ticked: bytes) -> list[str]:
    """Tick the copy that an agent made by moving the plan, or drop it if unfinished. Flags each."""
    workspace, root = firing.workspace, firing.repo.root
    flags = []
    for path in (p for p in firing.changed if p.endswith(".md") and not entry_at(root, base, p)):
        if _titles(view, paths.read(workspace.path, path, MAX_BYTES)) != _titles(view, ticked):
            continue
        if any(item.unfinished for item in view.read(ticked).items):
            paths.remove(workspace.path, path)
            flags.append(f"the plan is unfinished, so it was not copied to {one_line(path)}")
        else:
            paths.write(workspace.path, path, ticked)
            flags.append(f"the plan is archived as {one_line(path)}; delete the original")
        workspace.run_git("update-index", "--remove", "--", path)
    return flags


def _titles(view: View, data: bytes) -> list[str] | None:
    with ignoring("it is no plan", BacklogError):
        return [item.title for item in view.read(data).items]
    return None
