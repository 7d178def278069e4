"""Land: move the branch to the verified commit, if the item is still wanted."""

from sprint.branch import local_landing
from sprint.branch.pull_request_landing import propose
from sprint.branch.view import View, look, look_past_backlog
from sprint.firing.context import Firing
from sprint.store.endings import Cancelled
from sprint.tasks.revert import rejection_of


def land(firing: Firing) -> bool:
    """False if the tip has moved, so that the commit must be made and verified again."""
    claim = firing.worker.claim
    with firing.project.lock():
        view = wanted_view(firing)
        tick = tick_for(firing, view) if view.file else None
        if view.branch.tip != claim.parent:
            return False
        if not local_landing.advance(firing.project, view, claim.candidate, tick):
            return False
    firing.record.commit = claim.candidate
    return True


def open_request(firing: Firing) -> None:
    record = firing.record
    name = (
        f"firing-{record.id}"
        if record.loop
        else f"{record.item_id}-{firing.plan.memory.requests + 1}"
    )
    with firing.project.lock():
        wanted_view(firing)
        record.pull_request = propose(firing.project, firing.worker.claim.candidate, name)


def wanted_view(firing: Firing) -> View:
    """The sprint as it is now, provided that the item is as the agent saw it. Needs the lock."""
    local_landing.repair(firing.project)
    local_landing.refresh(firing.project)
    is_about_an_item = not firing.errand or firing.undo
    view = (look if is_about_an_item else look_past_backlog)(firing.project, firing.settings)
    local_landing.require_free(view.branch)
    if firing.undo and rejection_of(firing.project, view, firing.undo.firing):
        raise Cancelled("another clone has rejected it meanwhile")
    if firing.errand:
        return view
    item = view.backlog.find(firing.task.key)
    if item is None:
        raise Cancelled("the item was removed or reworded meanwhile")
    if item.state not in ("open", "waiting"):
        raise Cancelled(
            f"the item was {'ticked' if item.state == 'done' else item.state} meanwhile"
        )
    if item.wording != firing.task.wording:
        raise Cancelled("the item was reworded meanwhile")
    return view


def tick_for(firing: Firing, view: View) -> local_landing.Tick:
    settings, undo, file = firing.settings, firing.undo, str(view.file or "")
    key, undone = (undo.key or firing.task.key, undo.ticked) if undo else (firing.task.key, None)
    return local_landing.Tick(file, settings.backlog, settings.rules, key, settings.strike, undone)
