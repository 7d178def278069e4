"""Removing old logs, refs and workspaces."""

import os
from datetime import timedelta
from pathlib import Path

from sprint.backlog.model import Backlog
from sprint.remote import sharing
from sprint.store.claims import claimed
from sprint.store.project import Project
from sprint.store.records import work_ref
from sprint.system import files
from sprint.workspace.workspace import Workspace

RETENTION = timedelta(days=30)


def prune_daily(project: Project, backlog: Backlog) -> None:
    """What is 30 days old goes, except the logs and work of items that are still to do."""
    now, last = project.clock(), project.state.progress.get().pruned
    if last and now - last < timedelta(days=1):
        return
    firings = project.state.firings()
    old = {r.id for r in firings if r.finished and now - r.finished > RETENTION}
    to_do = {item.key.id for item in backlog.items if item.unfinished}
    # A loop's firing does not read the backlog, so it cannot tell which items are finished.
    finished = (r for r in firings if r.item_id not in to_do and (r.loop or backlog.items))
    spent = [record for record in finished if record.id in old]
    for record in spent:
        files.remove(project.logs_of(record.id))
    if deletions := "".join(f"delete {work_ref(r.id)}\n" for r in spent if r.work):
        project.git.run("update-ref", "--stdin", stdin=deletions.encode())
    sharing.drop_work(project, {record.id for record in spent if record.work})
    project.state.forget_firings(r.id for r in spent if r.loop and not (r.called or r.commit))
    in_use = {f"worker-{r.worker}" for r in firings if r.id not in old}
    remove_workspaces(project, in_use | {f"loop-{loop.id}" for loop in project.state.loops()})
    with project.state.transaction():
        project.state.progress.mark_pruned(now)
        project.state.forget_scheduled_runs(now - RETENTION)


def retire_linked_worktrees(project: Project) -> None:
    """Format version 1 used linked worktrees. Needs the lock, and dead firings to be settled."""
    for link in project.common.glob("worktrees/*/gitdir"):
        slot = Path(os.fsdecode(link.read_bytes()).strip()).parent
        if slot.parent.parent in files.workspace_roots() and slot.name not in _busy(project):
            if slot.parent.name == project.id:  # otherwise the repository was moved or copied
                _remove(Workspace(project, slot))
            files.remove(link.parent)


def remove_workspaces(project: Project, spare: set[str]) -> int:
    """Remove the idle workspaces, and say how many there were. The cache goes with the last."""
    with project.lock():
        wanted = spare | _busy(project)
        idle = [memo for memo in project.pool.glob("*.json") if memo.stem not in wanted]
        for memo in idle:
            _remove(Workspace(project, memo.with_suffix("")))
        retire_linked_worktrees(project)
        if not wanted:
            files.remove(project.pool / "cache")
    return len(idle)


def _busy(project: Project) -> set[str]:
    return {Path(worker.claim.workspace).name for worker in claimed(project)}


def _remove(workspace: Workspace) -> None:
    workspace.rescue_unclaimed_work()
    workspace.discard()
