"""Preparing the workspace: its sandbox, the files that `copy` brings, and `setup`."""

from sprint.firing.context import Firing
from sprint.store.endings import FailedGate, Held
from sprint.store.records import HoldKind
from sprint.system import process
from sprint.system.text import digest
from sprint.workspace import copies, installed, repository, setup_inputs
from sprint.workspace.memo import Reads


class CommandFailed(FailedGate):
    """A failure of `setup`, a hook or `verify`, which may be failing on the branch as well."""


def open_workspace(firing: Firing) -> None:
    """A sandbox that cannot start holds the sprint. It is never skipped."""
    firing.workspace.ensure()
    if problem := firing.workspace.executor.problem():
        raise Held(HoldKind.PROGRAM, problem)


def install(firing: Firing, head: str) -> None:
    """Add to the checked-out files all that a fresh clone would have after `copy` and `setup`."""
    workspace, settings = firing.workspace, firing.settings
    copies.bring(workspace, firing.checkout, firing.files_to_copy)
    for name in workspace.memo.copied:
        firing.secrets.guess_from_file(firing.checkout / name)
    is_used = settings.setup or settings.verify or firing.task.checks
    was_changed = is_used and installed.remove_changed(workspace)
    if was_changed or _stamp(firing) != workspace.memo.setup_stamp:
        _run_setup(firing, head)
    firing.given_refs = repository.rebuild(workspace, head)


def _stamp(firing: Firing) -> str:
    workspace, command = firing.workspace, firing.settings.setup
    if not command:
        return ""
    copied = [(firing.checkout / name).stat().st_mtime_ns for name in workspace.memo.copied]
    sources = (setup_inputs.dependency_stamp(workspace), setup_inputs.stamp(workspace))
    return digest(command, repository.stamp(workspace), copied, *sources)


def _run_setup(firing: Firing, head: str) -> None:
    workspace, memo, command = firing.workspace, firing.workspace.memo, firing.settings.setup
    _undo_setup(firing)
    if not command:
        return
    repository.rebuild(workspace, head)
    with setup_inputs.noting_reads(workspace):
        result = firing.run("setup", process.shell(command))
    if not result.ending.ok:
        raise CommandFailed(f"`setup` {result.ending}", result.output)
    workspace.restore_tracked_files()  # its edits to them are no part of the work
    installed.note_what_setup_made(workspace)
    repository.save(workspace)
    memo.setup_stamp = _stamp(firing)
    workspace.save_memo()


def _undo_setup(firing: Firing) -> None:
    """Kept packages stay for `setup` to update, unless one of them may no longer be wanted."""
    workspace, memo = firing.workspace, firing.workspace.memo
    dependencies = digest(firing.settings.setup, setup_inputs.dependency_stamp(workspace))
    if setup_inputs.lost_one(workspace):
        installed.remove_what_setup_made(workspace, caches=True)
        memo.reads = Reads()
    elif dependencies != memo.dependency_stamp:
        installed.remove_what_setup_made(workspace, caches=False)
    memo.setup_stamp, memo.dependency_stamp, memo.made, memo.folders = "", dependencies, [], []
    workspace.save_memo()
    repository.forget_setup(workspace)
    workspace.clean(firing.settings.keep)
    workspace.restore_tracked_files()
