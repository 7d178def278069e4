"""Work: run the task in the workspace, and snapshot its changes as one commit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sprint.firing import baseline
from sprint.firing.context import Firing
from sprint.firing.prepare import GateFailure, install, open_workspace
from sprint.store.endings import Failed
from sprint.store.project import Project
from sprint.store.records import work_ref
from sprint.system.errors import MachineError
from sprint.system.text import one_line
from sprint.workspace import copies, refs, snapshot


@contextmanager
def changing_files(firing: Firing) -> Iterator[None]:
    """Prepare the workspace for the block. After the block, the record holds finished work."""
    _prepare(firing)
    yield
    store_work(firing)


def store_work(firing: Firing) -> None:
    record, workspace = firing.record, firing.workspace
    if snapshot.is_deleted(workspace):
        raise Failed("it deleted its workspace")
    try:
        record.work, leaks = snapshot.take(workspace, f"Work of firing {record.id}", firing.secrets)
    except MachineError as error:
        raise Failed(f"git cannot store the work: {error}") from None
    keep_under_ref(firing.project, work_ref(record.id), record.work)
    if leaks:
        raise Failed(f"the change holds a secret: {', '.join(leaks)}")
    record.finished_work = True
    firing.save()
    snapshot.end(workspace)


def keep_under_ref(project: Project, ref: str, commit: str) -> None:
    """At once, or the user's `git gc` could delete it."""
    # Only one firing writes this ref, so a lock on it is that of a git that was killed.
    if (lock := project.common / f"{ref}.lock").is_file():
        lock.unlink()
    project.git("update-ref", ref, commit)


def changed_files(firing: Firing) -> dict[str, str]:
    """Git's status letter for each path that the work changes."""
    if not (work := firing.record.work):
        return {}
    options = ("-r", "-z", "--name-status", "--no-commit-id")
    fields = firing.project.git.fields("diff-tree", *options, work)
    return dict(zip(fields[1::2], fields[::2], strict=True))


def copy_refs_back(firing: Firing) -> None:
    """For the user's own commands, which may fetch, tag or make a branch."""
    if refused := refs.copy_back(firing.workspace, firing.given_refs):
        names = one_line(", ".join(refused), 200)
        firing.record.flags.append(f"the command changed {names} only in its workspace")


def _prepare(firing: Firing) -> None:
    workspace, view = firing.workspace, firing.plan.view
    firing.doing("workspace")
    open_workspace(firing)
    workspace.check_out(view.branch.tip, firing.settings.keep)
    try:
        install(firing, view.branch.tip)
    except GateFailure as failure:
        reason = f"{failure.reason} on {view.branch.name}; fix it"
        raise baseline.hold(firing, reason, failure) from None
    copies.replace_linked_backlog(workspace, view.settings.backlog, view.data)
    snapshot.begin(workspace, view.branch.tip, view.path or os.path.normpath(view.settings.backlog))
