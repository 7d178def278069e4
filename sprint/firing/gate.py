"""Gate: make the one commit that would land, and prove that very commit."""

from sprint.branch.backlog_commits import commit_saved_edits
from sprint.branch.merge_queue import Place, turn_to_join
from sprint.branch.view import View
from sprint.firing import risks
from sprint.firing.context import Firing
from sprint.firing.land import current_view
from sprint.firing.prepare import copy_files, has_hooks, run_setup
from sprint.firing.review import review
from sprint.settings import config
from sprint.store.endings import Conflicted, Failed, Held, Parked
from sprint.store.records import FiringRecord, HoldKind
from sprint.system import process
from sprint.system.git import NO_MAINTENANCE
from sprint.system.text import one_line


class _GateFailure(Failed):
    """A failure of something that may be failing on the branch as well."""


def check_changes(firing: Firing, changes: dict[str, str]) -> None:
    """Fail a change to a protected path, and flag what deserves a look."""
    if forbidden := _protected(firing, list(changes)):
        raise Failed(f"it changes {one_line(', '.join(forbidden), 200)}, which is protected")
    firing.record.flags += risks.flags(firing.project.git, firing.record.work, changes)


def gate(firing: Firing) -> bool:
    """True if the commit is green on a landed base; False if it must be made again on another."""
    try:
        place = _join_queue(firing)
        _verify(firing)
        _run_checks(firing)
        review(firing)
    except (Failed, Conflicted, Parked) as failure:
        if not (firing.place and _leave_queue(firing, firing.place)):
            return False  # it may have been the fault of a commit that never landed
        if isinstance(failure, _GateFailure):
            _require_green_base(firing, firing.place.base)
        raise
    if place.base_landed() is None:
        firing.doing("waiting to land")
    return place.wait(firing.check_stop)


def _join_queue(firing: Firing) -> Place:
    project, landing = firing.project, firing.landing
    firing.worktree.ensure(firing.plan.view.branch.tip)
    if firing.place:
        firing.place.leave()
    with turn_to_join(project, firing.check_stop):
        with project.lock():
            view = commit_saved_edits(project, current_view(firing))
            alone = not landing.uses_merge_queue
            place = firing.place = Place(project, firing.worker, view.branch, alone=alone)
        conflicts = firing.worktree.apply(firing.record.work, place.base, firing.settings.keep)
        if conflicts:
            raise Conflicted(f"conflicts with newer work in {one_line(', '.join(conflicts), 200)}")
        _install_dependencies(firing)
        if landing.commits_backlog_edit:
            _edit_backlog(firing, view)
        _commit(firing, firing.task.commit_message(firing))
        place.offer(firing.worktree.head())
    return place


def _leave_queue(firing: Firing, place: Place) -> bool:
    place.leave()
    return place.wait(firing.check_stop)


def _install_dependencies(firing: Firing) -> None:
    copy_files(firing)
    try:
        run_setup(firing)
    except Failed as failure:
        raise _GateFailure(failure.reason, failure.output) from None


def _edit_backlog(firing: Firing, view: View) -> None:
    if view.path and (edit := firing.task.backlog_edit(view)):
        file = firing.worktree.path / view.path
        before = file.read_bytes()
        if (after := edit.apply(before)) == before and edit.untick is None:
            raise Conflicted(f"the item is not open in the committed {view.path}")
        file.write_bytes(after)


def _commit(firing: Firing, message: str) -> None:
    options = ("--all", "--allow-empty", "--quiet", "--cleanup=whitespace", "--file=-")
    result = firing.run("commit", ["git", *NO_MAINTENANCE, "commit", *options], stdin=message)
    if not result.ending.ok:
        raise _GateFailure(
            f"`git commit` {result.ending} (a hook, signing or identity)", result.output
        )


def _verify(firing: Firing) -> None:
    """Only the commit's own files are there for it, beside dependencies and caches."""
    command, worktree = firing.settings.verify, firing.worktree
    if not (command or firing.task.checks):
        return
    if has_hooks(firing):
        worktree.git("reset", "--quiet", "--hard")  # a hook may have fixed a file and not added it
        worktree.clean(firing.settings.keep)
    else:
        worktree.clean_ignored(firing.settings.keep)
    if command and not (result := firing.run("verify", process.shell(command))).ending.ok:
        raise _GateFailure(
            f"`verify` {result.ending}{denials_advice(firing.record)}", result.output
        )


def _run_checks(firing: Firing) -> None:
    for command in firing.task.checks:
        result = firing.run("check", process.shell(command))
        if not result.ending.ok:
            reason = f"its check `{one_line(command, 120)}` {result.ending}"
            if firing.record.already_done:
                raise Parked(f"The agent says this is already done, but {reason}", result.output)
            raise Failed(reason, result.output)


def try_without_change(firing: Firing, base: str) -> None:
    firing.worktree.check_out(base, firing.settings.keep)
    _install_dependencies(firing)
    _commit_nothing(firing)
    _verify(firing)


def _require_green_base(firing: Firing, base: str) -> None:
    """Blame before charging: the same gate, without the change."""
    with firing.open_log("gate.log") as log:
        log.write(b"\n== the same again without the change, to see whose failure it is\n")
    try:
        try_without_change(firing, base)
    except _GateFailure as failure:
        branch = firing.plan.view.branch.name
        reason = f"{branch} already fails without the change: {failure.reason}"
        advice = f"fix that (`sprint log {firing.record.id}` has the output)"
        raise Held(HoldKind.BASELINE, f"{reason}; {advice}", failure.output) from None


def _commit_nothing(firing: Firing) -> None:
    try:
        _commit(firing, firing.task.commit_message(firing))
    except _GateFailure as refusal:
        _commit(firing, "chore: try the hooks\n")
        raise Parked(
            "A hook refuses its commit message; reword the item, or change `subject`",
            refusal.output,
        ) from None


def _protected(firing: Firing, paths: list[str]) -> list[str]:
    settings = firing.settings
    prompts = f"{settings.prompts.rstrip('/')}/"
    found = [path for path in paths if path == config.FILE_NAME or path.startswith(prompts)]
    if settings.protect:
        import pathspec

        found += pathspec.GitIgnoreSpec.from_lines(settings.protect).match_files(paths)
    return found


def denials_advice(record: FiringRecord) -> str:
    if not record.denials:
        return ""
    calls = ", ".join(f"`{call}`" for call in record.denials[:3])
    return f'; the agent was denied {calls}, which `allow` or permissions = "full" would permit'
