"""Gate: make the one commit that would land, and prove that very commit."""

from sprint.branch.backlog_commits import commit_saved_edits
from sprint.branch.local_landing import ticked
from sprint.branch.merge_queue import Place, turn_to_join
from sprint.branch.view import View
from sprint.firing import risks
from sprint.firing.context import Firing
from sprint.firing.land import tick_for, wanted_view
from sprint.firing.prepare import copy_files, has_hooks, run_setup
from sprint.firing.review import review
from sprint.settings import config
from sprint.store.endings import Conflicted, Failed, Held, Parked
from sprint.system import process
from sprint.system.git import NO_UPKEEP
from sprint.system.text import one_line
from sprint.tasks.message import commit_message


class _Red(Failed):
    """A failure of something that may be failing on the branch as well."""


def inspect(firing: Firing) -> bool:
    """Judge the work by which files it changes. False if there is nothing to land."""
    if firing.undo:
        return True
    record, git = firing.record, firing.project.git
    fields = git.fields("diff-tree", "-r", "-z", "--name-status", "--no-commit-id", record.work)
    changes = dict(zip(fields[1::2], fields[::2], strict=True))
    if firing.errand and not changes:
        return False
    if record.already_done and not firing.task.checks:
        said = one_line(record.summary, 300)
        raise Parked(f"The agent says this is already done, and it has no `check`. {said}")
    if not changes and not record.already_done:
        raise Failed("no change" + _denials(firing), record.summary)
    if forbidden := _protected(firing, list(changes)):
        raise Failed(f"it changes {one_line(', '.join(forbidden), 200)}, which is protected")
    record.flags += risks.flags(git, record.work, changes)
    return True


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
        if isinstance(failure, _Red):
            _require_green_base(firing, firing.place.base)
        raise
    if place.base_landed() is None:
        firing.doing("waiting to land")
    return place.wait(firing.check_stop)


def _join_queue(firing: Firing) -> Place:
    project, is_proposal = firing.project, firing.settings.land == "pr"
    if firing.place:
        firing.place.leave()
    with turn_to_join(project, firing.check_stop):
        with project.lock():
            view = commit_saved_edits(project, wanted_view(firing))
            place = firing.place = Place(project, firing.worker, view.branch, alone=is_proposal)
        conflicts = firing.worktree.apply(firing.record.work, place.base, firing.settings.keep)
        if conflicts:
            raise Conflicted(f"conflicts with newer work in {one_line(', '.join(conflicts), 200)}")
        _furnish(firing)
        if not is_proposal:
            _tick(firing, view)
        _commit(firing, commit_message(firing))
        place.offer(firing.worktree.head())
    return place


def _leave_queue(firing: Firing, place: Place) -> bool:
    place.leave()
    return place.wait(firing.check_stop)


def _furnish(firing: Firing) -> None:
    copy_files(firing)
    try:
        run_setup(firing)
    except Failed as failure:
        raise _Red(failure.reason, failure.output) from None


def _tick(firing: Firing, view: View) -> None:
    if view.path:
        file = firing.worktree.path / view.path
        before = file.read_bytes()
        if (after := ticked(before, tick_for(firing, view))) == before and not firing.undo:
            raise Conflicted(f"the item is not open in the committed {view.path}")
        file.write_bytes(after)


def _commit(firing: Firing, message: str) -> None:
    options = ("--all", "--allow-empty", "--quiet", "--cleanup=whitespace", "--file=-")
    result = firing.run("commit", ["git", *NO_UPKEEP, "commit", *options], stdin=message)
    if not result.ending.ok:
        raise _Red(f"`git commit` {result.ending} (a hook, signing or identity)", result.output)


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
        raise _Red(f"`verify` {result.ending}{_denials(firing)}", result.output)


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
    _furnish(firing)
    _commit_nothing(firing)
    _verify(firing)


def _require_green_base(firing: Firing, base: str) -> None:
    """Blame before charging: the same gate, without the change."""
    with firing.log("gate.log") as log:
        log.write(b"\n== the same again without the change, to see whose failure it is\n")
    try:
        try_without_change(firing, base)
    except _Red as failure:
        branch = firing.plan.view.branch.name
        reason = f"{branch} already fails without the change: {failure.reason}"
        advice = f"fix that (`sprint log {firing.record.id}` has the output)"
        raise Held("baseline", f"{reason}; {advice}", failure.output) from None


def _commit_nothing(firing: Firing) -> None:
    try:
        _commit(firing, commit_message(firing))
    except _Red as refusal:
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


def _denials(firing: Firing) -> str:
    if not firing.record.denials:
        return ""
    calls = ", ".join(f"`{call}`" for call in firing.record.denials[:3])
    return f'; the agent was denied {calls}, which `allow` or permissions = "full" would permit'
