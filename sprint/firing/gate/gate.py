"""Gate: make the one commit that would land, and find out whose fault its failure is."""

from sprint.branch.backlog_commits import commit_saved_edits
from sprint.branch.merge_queue import Place, turn_to_join
from sprint.firing import baseline
from sprint.firing.context import Firing
from sprint.firing.gate import forbidden, hooks, refused_message
from sprint.firing.gate.commit import NewCommit, make_commit
from sprint.firing.gate.verify import verify
from sprint.firing.land import current_view
from sprint.firing.prepare import CommandFailed, open_workspace
from sprint.store.endings import Conflicted
from sprint.system.text import one_line


def try_without_change(firing: Firing, base: str) -> list[str]:
    """Run the hooks and `verify` on the base alone. Returns the flags of `verify`."""
    firing.workspace.ensure()
    firing.workspace.check_out(base, firing.settings.keep)
    changed, firing.changed = firing.changed, set()
    try:
        return verify(firing, _commit_nothing(firing, base), checks=())
    finally:
        firing.changed = changed


def join_queue(firing: Firing) -> tuple[Place, NewCommit]:
    """Take the last place in the merge queue, and build the commit to land there."""
    sprint, landing, workspace = firing.sprint, firing.landing, firing.workspace
    open_workspace(firing)
    if firing.place:
        firing.place.leave()
    with turn_to_join(sprint.repo, firing.check_stop):
        with sprint.repo.lock():
            view = commit_saved_edits(sprint, current_view(firing))
            alone = not landing.uses_merge_queue
            place = firing.place = Place(sprint, firing.worker, view.branch, alone=alone)
        if conflicts := workspace.apply(firing.record.work, place.base, firing.settings.keep):
            raise Conflicted(f"conflicts with newer work in {one_line(', '.join(conflicts), 200)}")
        message = firing.task.commit_message(firing)
        ticked = view if landing.commits_backlog_edit else None
        try:
            commit = make_commit(firing, [place.base, *firing.task.merges], message, ticked)
        except hooks.MessageRefused:
            firing.green_base = ""  # the base passed with the message of before a repair
            raise
        forbidden.refuse_links_outside(workspace.path, firing.changed)
        place.offer(commit.id)
    return place, commit


def leave_queue(firing: Firing, place: Place) -> bool:
    """Give up the place, and return whether the commit under it has landed."""
    place.leave()
    return place.wait(firing.check_stop)


def require_green_base(firing: Firing, base: str) -> list[str]:
    """Hold the sprint if the gate also fails without the change. Returns the flags of that run."""
    if base == firing.green_base:
        return []
    firing.write_heading("the same again without the change, to see whose failure it is")
    try:
        flags = try_without_change(firing, base)
    except CommandFailed as failure:
        branch = firing.assignment.view.branch.name
        reason = f"{branch} already fails without the change: {failure.reason}"
        advice = f"fix that (`sprint log {firing.record.id}` has the output)"
        raise baseline.hold(firing, f"{reason}; {advice}", failure) from None
    firing.green_base = base
    return flags


def _commit_nothing(firing: Firing, base: str) -> str:
    try:
        return make_commit(firing, [base], firing.task.commit_message(firing)).id
    except hooks.MessageRefused as refusal:
        raise refused_message.ending(firing, refusal) from None
