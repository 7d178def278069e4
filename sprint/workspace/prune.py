"""Removing old logs, refs and workspaces."""

import os
from datetime import timedelta
from pathlib import Path

from sprint.store.claims import claimed
from sprint.store.project import Project
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.workspace.workspace import Workspace

RETENTION = timedelta(days=30)

_KEPT_WORK = ("refs/sprint/work", "refs/sprint/aside")  # each name starts with its firing's ID


def remove_logs_and_work(project: Project, firing_ids: set[int]) -> None:
    """Delete these firings' logs, and the refs to their work and to what their agents put aside."""
    for firing_id in firing_ids:
        files.remove(project.logs_of(firing_id))
    names = set(map(str, firing_ids))
    refs = project.git("for-each-ref", "--format=%(refname)", *_KEPT_WORK).split()
    spent = (ref for ref in refs if Path(ref).name.partition("-")[0] in names)
    if deletions := "".join(f"delete {ref}\n" for ref in spent):
        project.git.run("update-ref", "--stdin", stdin=deletions.encode())


def remove_abandoned_workspaces(project: Project, living: set[str]) -> None:
    """Remove the old workspaces of all projects but those with these IDs.

    A project that has moved has another ID. Unsaved work stays, and so does what was set aside.
    """
    pools = (pool for root in files.workspace_roots() for pool in root.glob("[0-9a-f]" * 8))
    for pool in [pool for pool in pools if pool.name not in living]:
        with ignoring("the folder holds more, or is damaged", OSError, ValueError):
            _empty_pool(project, pool)
            pool.rmdir()


def _empty_pool(project: Project, pool: Path) -> None:
    limit = (project.clock() - RETENTION).timestamp()
    old = [memo for memo in pool.glob("*.json") if memo.stat().st_mtime < limit]
    is_all_old = len(old) == len([*pool.glob("*.json")])
    for memo in old:
        workspace = Workspace(project, memo.with_suffix(""))
        if not workspace.has_unsaved_work:
            workspace.discard()
    if is_all_old:
        files.remove(pool / "cache")


def retire_linked_worktrees(project: Project) -> None:
    """Remove the linked worktrees of format version 1. Dead firings must be settled first."""
    project.assert_locked()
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
