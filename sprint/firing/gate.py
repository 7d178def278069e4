"""Gate: make the one commit that would land, and verify that very commit."""

from pathlib import Path

from sprint.branch.backlog_commits import commit_saved_edits
from sprint.branch.merge_queue import Place, turn_to_join
from sprint.firing import baseline, forbidden
from sprint.firing.commit import make_commit
from sprint.firing.context import Firing
from sprint.firing.land import current_view
from sprint.firing.prepare import GateFailure, install, open_workspace
from sprint.firing.review import review
from sprint.store.endings import Conflicted, Failed, Parked
from sprint.store.records import FiringRecord
from sprint.system import process
from sprint.system.text import one_line
from sprint.workspace import installed, paths


def gate(firing: Firing) -> bool:
    """True if the commit passed on a landed base; False if it must be made again on another."""
    try:
        place = _join_queue(firing)
        _verify(firing, firing.worker.claim.candidate)
        _run_checks(firing)
        review(firing)
    except (Failed, Conflicted, Parked) as failure:
        if not (firing.place and _leave_queue(firing, firing.place)):
            return False  # it may have been the fault of a commit that never landed
        if isinstance(failure, GateFailure):
            _require_green_base(firing, firing.place.base)
        raise
    if place.base_landed() is None:
        firing.doing("waiting to land")
    return place.wait(firing.check_stop)


def try_without_change(firing: Firing, base: str) -> None:
    firing.workspace.ensure()
    firing.workspace.check_out(base, firing.settings.keep)
    changed, firing.changed = firing.changed, set()
    try:
        _verify(firing, _commit_nothing(firing, base))
    finally:
        firing.changed = changed


def denials_advice(record: FiringRecord) -> str:
    if not record.denials:
        return ""
    calls = ", ".join(f"`{call}`" for call in record.denials[:3])
    return f'; the agent was denied {calls}, which `allow` or permissions = "full" would permit'


def _join_queue(firing: Firing) -> Place:
    project, landing, workspace = firing.project, firing.landing, firing.workspace
    open_workspace(firing)
    if firing.place:
        firing.place.leave()
    with turn_to_join(project, firing.check_stop):
        with project.lock():
            view = commit_saved_edits(project, current_view(firing))
            alone = not landing.uses_merge_queue
            place = firing.place = Place(project, firing.worker, view.branch, alone=alone)
        if conflicts := workspace.apply(firing.record.work, place.base, firing.settings.keep):
            raise Conflicted(f"conflicts with newer work in {one_line(', '.join(conflicts), 200)}")
        message = firing.task.commit_message(firing)
        ticked = view if landing.commits_backlog_edit else None
        commit = make_commit(firing, place.base, message, ticked)
        forbidden.refuse_links_outside(workspace.path, firing.changed)
        place.offer(commit)
    return place


def _leave_queue(firing: Firing, place: Place) -> bool:
    place.leave()
    return place.wait(firing.check_stop)


def _verify(firing: Firing, commit: str) -> None:
    """It sees what a fresh clone of the commit would have after `setup`, and the kept caches."""
    settings, workspace = firing.settings, firing.workspace
    if not (settings.setup or settings.verify or settings.review or firing.task.checks):
        return
    # Written again from git, since a filter may change a file's bytes, and git keeps few modes.
    has_new_rules = any(Path(path).name == ".gitattributes" for path in firing.changed)
    for path in workspace.git.fields("ls-files", "-z") if has_new_rules else firing.changed:
        if paths.is_plain_file(workspace.path, path):
            paths.remove(workspace.path, path)
    workspace.check_out(commit, settings.keep)
    install(firing, commit)
    if settings.verify:
        result = firing.run("verify", process.shell(settings.verify))
        if not result.ending.ok:
            reason = f"`verify` {result.ending}{denials_advice(firing.record)}"
            raise GateFailure(reason, result.output)
        installed.note_what_the_gate_installed(workspace)


def _run_checks(firing: Firing) -> None:
    for command in firing.task.checks:
        result = firing.run("check", process.shell(command))
        if not result.ending.ok:
            reason = f"its check `{one_line(command, 120)}` {result.ending}"
            if firing.record.already_done:
                raise Parked(f"The agent says this is already done, but {reason}", result.output)
            raise Failed(reason, result.output)


def _require_green_base(firing: Firing, base: str) -> None:
    """Before the item is blamed, the same gate runs without its change."""
    with firing.open_log("gate.log") as log:
        log.write(b"\n== the same again without the change, to see whose failure it is\n")
    try:
        try_without_change(firing, base)
    except GateFailure as failure:
        branch = firing.plan.view.branch.name
        reason = f"{branch} already fails without the change: {failure.reason}"
        advice = f"fix that (`sprint log {firing.record.id}` has the output)"
        raise baseline.hold(firing, f"{reason}; {advice}", failure) from None


def _commit_nothing(firing: Firing, base: str) -> str:
    try:
        return make_commit(firing, base, firing.task.commit_message(firing))
    except GateFailure as refusal:
        make_commit(firing, base, "chore: try the hooks\n")
        raise Parked(
            "A hook refuses its commit message; reword the item, or change `subject`",
            refusal.output,
        ) from None
