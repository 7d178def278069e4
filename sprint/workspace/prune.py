"""Removing old logs, refs and workspaces."""

import os
from datetime import timedelta
from pathlib import Path

from sprint.store.claims import claimed
from sprint.store.repository import Repository
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError
from sprint.workspace.workspace import Workspace

RETENTION = timedelta(days=30)

_KEPT_WORK = ("refs/sprint/work", "refs/sprint/aside")  # each name starts with its firing's ID


def remove_logs_and_work(repo: Repository, firing_ids: set[int]) -> None:
    """Delete these firings' logs, and the refs to their work and to what their agents put aside."""
    for firing_id in firing_ids:
        files.remove(repo.logs_of(firing_id))
    names = set(map(str, firing_ids))
    refs = repo.git("for-each-ref", "--format=%(refname)", *_KEPT_WORK).split()
    spent = (ref for ref in refs if Path(ref).name.partition("-")[0] in names)
    if deletions := "".join(f"delete {ref}\n" for ref in spent):
        repo.git.run("update-ref", "--stdin", stdin=deletions.encode())


def remove_abandoned_workspaces(repo: Repository, living: set[str]) -> None:
    """Remove the old workspaces of all projects but those with these IDs.

    A project that has moved has another ID. Unsaved work stays, and so does what was set aside.
    """
    pools = (pool for root in files.workspace_roots() for pool in root.glob("[0-9a-f]" * 8))
    for pool in [pool for pool in pools if pool.name not in living]:
        with ignoring("the folder holds more, or is damaged", OSError, MachineError):
            _empty_pool(repo, pool)
            pool.rmdir()


def _empty_pool(repo: Repository, pool: Path) -> None:
    limit = (repo.clock() - RETENTION).timestamp()
    old = [memo for memo in pool.glob("*.json") if memo.stat().st_mtime < limit]
    is_all_old = len(old) == len([*pool.glob("*.json")])
    for memo in old:
        workspace = Workspace(repo, memo.with_suffix(""))
        if not workspace.has_unsaved_work:
            workspace.discard()
    if is_all_old:
        files.remove(pool / "cache")


def retire_linked_worktrees(repo: Repository) -> None:
    """Remove the linked worktrees of format version 1. Dead firings must be settled first."""
    repo.assert_locked()
    for link in repo.common.glob("worktrees/*/gitdir"):
        slot = Path(os.fsdecode(link.read_bytes()).strip()).parent
        if slot.parent.parent in files.workspace_roots() and slot.name not in _busy(repo):
            if slot.parent.name == repo.id:  # otherwise the repository was moved or copied
                _remove(Workspace(repo, slot))
            files.remove(link.parent)


def remove_workspaces(repo: Repository, spare: set[str]) -> int:
    """Remove the idle workspaces, and say how many there were. The cache goes with the last."""
    with repo.lock():
        wanted = spare | _busy(repo)
        idle = [memo for memo in repo.pool.glob("*.json") if memo.stem not in wanted]
        for memo in idle:
            _remove(Workspace(repo, memo.with_suffix("")))
        retire_linked_worktrees(repo)
        if not wanted:
            files.remove(repo.pool / "cache")
    return len(idle)


def _busy(repo: Repository) -> set[str]:
    return {Path(worker.claim.workspace).name for worker in claimed(repo)}


def _remove(workspace: Workspace) -> None:
    workspace.rescue_unclaimed_work()
    workspace.discard()
