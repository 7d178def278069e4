"""Preparing the workspace: its sandbox, the files that `copy` brings, and `setup`."""

from sprint.firing.context import Firing
from sprint.store.endings import FailedGate, Held
from sprint.store.records import HoldKind
from sprint.system import process
from sprint.system.gitignore import matching
from sprint.system.patterns import regex
from sprint.system.text import digest, listed
from sprint.workspace import copies, installed, repository, rewritten, setup_inputs
from sprint.workspace.plain_install import MANIFESTS
from sprint.workspace.setup_inputs import IndexChange

_MAKEFILES = ("Makefile", "makefile", "GNUmakefile", "*.mk")
_WORD = regex(r"[^\s;&|()<>='\"]+")
_BACKGROUND = regex(r"(?<![&>|<])&(?![&>])|\bnohup\b|--daemonize")


class CommandFailed(FailedGate):
    """A failure of `setup`, a hook or `verify`, which may be failing on the branch as well."""


def open_workspace(firing: Firing) -> None:
    """A sandbox that cannot start holds the sprint. It is never skipped."""
    firing.workspace.ensure()
    if problem := firing.workspace.executor.problem():
        raise Held(HoldKind.PROGRAM, problem)


def install(firing: Firing, head: str, *, exact: bool = False) -> None:
    """Add to the checked-out files all that a fresh clone would have after `copy` and `setup`.

    With `exact`, every tracked file counts as an input of `setup`.
    """
    workspace = firing.workspace
    _copy_files(firing)
    changed = _changes_since_setup(firing)
    inputs = changed if exact or not changed else setup_inputs.among(workspace, changed)
    if reason := _why_run_setup(firing, inputs):
        _undo_setup(firing, inputs)
        if firing.settings.setup:
            _run_setup(firing, head, reason)
    firing.given_refs = repository.rebuild(workspace, head)


def is_setup_exact(firing: Firing) -> bool:
    """Whether `setup` ran on just the files in the index. If not, a failure may be its fault."""
    return _changes_since_setup(firing) == []


def _copy_files(firing: Firing) -> None:
    for name in copies.bring(firing.workspace, firing.checkout, firing.files_to_copy):
        firing.secrets.guess_from_file(firing.checkout / name)


def _changes_since_setup(firing: Firing) -> list[IndexChange] | None:
    if not firing.settings.setup:
        return []
    return setup_inputs.changes(firing.workspace, firing.backlog_path)


def _why_run_setup(firing: Firing, inputs: list[IndexChange] | None) -> str:
    """Empty if what is installed can stay. Anything installed that was edited is deleted here."""
    workspace, settings = firing.workspace, firing.settings
    has_gate = settings.setup or settings.verify or firing.task.checks
    is_used = has_gate or repository.may_have_hooks(workspace, repository.COMMIT_HOOKS)
    damaged = installed.remove_changed(workspace) if is_used else []
    if inputs is None:
        return "this workspace has no install yet"
    if _stamp(firing) != workspace.memo.setup_stamp:
        return "its settings, a hook or a copied file changed"
    if inputs:
        return f"{listed([each.path for each in inputs])} changed"
    if damaged:
        return f"{listed(damaged)}, which it made, changed"
    return ""


def _stamp(firing: Firing) -> str:
    workspace, settings = firing.workspace, firing.settings
    if not settings.setup:
        return ""
    copied = copies.stamp(workspace, firing.checkout)
    return digest(settings.setup, settings.setup_inputs, repository.stamp(workspace), copied)


def _run_setup(firing: Firing, head: str, reason: str) -> None:
    workspace, settings = firing.workspace, firing.settings
    _copy_files(firing)  # some may have been in a folder that `setup` made
    repository.rebuild(workspace, head)
    firing.write_heading(f"setup, since {reason}")
    result = firing.run("setup", process.shell(settings.setup), "gate.log")
    if not result.ending.ok:
        raise CommandFailed(f"`setup` {result.ending}", result.output)
    # In a sandbox they end unseen, so there the command's text decides.
    if firing.task.sandbox.enabled:
        workspace.memo.setup_left_processes = bool(_BACKGROUND.search(settings.setup))
    else:
        workspace.memo.setup_left_processes = result.ending.left_processes
    rewritten.put_aside(workspace)
    installed.note_what_setup_made(workspace)
    setup_inputs.note(workspace, settings.setup, settings.setup_inputs)
    repository.save(workspace)
    workspace.memo.setup_stamp = _stamp(firing)
    workspace.save_memo()


def _says_what_to_install(setup: str, changed: list[str]) -> bool:
    """Whether a manifest or a script of `setup` is among them. A script may skip what is there."""
    named = {word.removeprefix("./") for word in _WORD.findall(setup)}
    is_named = any(f"/{path}".endswith(f"/{word}") for path in changed for word in named)
    patterns = [*MANIFESTS, *(_MAKEFILES if named & {"make", "gmake"} else ())]
    return is_named or bool(matching(patterns, changed))


def _undo_setup(firing: Firing, inputs: list[IndexChange] | None) -> None:
    """Kept packages stay for `setup` to update, unless one of them may no longer be wanted."""
    workspace, memo = firing.workspace, firing.workspace.memo
    is_another = inputs is None or firing.settings.setup != memo.setup_command
    if is_another or any(each.status == "D" for each in inputs or ()):
        # Few tools delete what they built from a file that is gone.
        installed.remove_what_setup_made(workspace, caches=True)
    elif _says_what_to_install(firing.settings.setup, [each.path for each in inputs or ()]):
        installed.remove_what_setup_made(workspace, caches=False)
    memo.setup_command = memo.setup_stamp = memo.setup_tree = ""
    memo.made, memo.folders, memo.rewritten, memo.fingerprints = [], [], [], {}
    workspace.save_memo()
    repository.forget_setup(workspace)
    workspace.clean(firing.settings.keep)
    workspace.restore_tracked_files()
