"""Work: run the task in the workspace, and snapshot its changes as one commit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sprint.firing.context import Firing
from sprint.firing.prepare import prepare_workspace
from sprint.firing.trespass import guarding
from sprint.store.endings import Failed
from sprint.system.errors import MachineError


@contextmanager
def changing_files(firing: Firing) -> Iterator[None]:
    """Prepare the workspace for the block. After the block, the record holds finished work."""
    record, worktree, view = firing.record, firing.worktree, firing.plan.view
    prepare_workspace(firing)
    worktree.save_index(view.branch.tip, view.path or os.path.normpath(view.settings.backlog))
    with guarding(firing):
        yield
    try:
        record.work = worktree.snapshot(f"Work of firing {record.id}", firing.secrets)
    except MachineError as error:
        raise Failed(f"git cannot store the work: {error}") from None
    if worktree.leaks:
        raise Failed(f"the change holds a secret: {', '.join(worktree.leaks)}")
    record.finished_work = True
    firing.save()
    worktree.reset_packages()


def changed_files(firing: Firing) -> dict[str, str]:
    """Git's status letter for each path that the work changes."""
    if not (work := firing.record.work):
        return {}
    options = ("-r", "-z", "--name-status", "--no-commit-id")
    fields = firing.project.git.fields("diff-tree", *options, work)
    return dict(zip(fields[1::2], fields[::2], strict=True))
