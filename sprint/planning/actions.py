"""What a person can do to a sprint between firings."""

from sprint.backlog.model import Backlog, Item
from sprint.branch import backlog_commits, landing_log, local_landing
from sprint.branch.view import look
from sprint.planning import budget
from sprint.remote import remote_firings
from sprint.remote.sharing import in_step
from sprint.store.claims import Worker, live_claims
from sprint.store.endings import Held
from sprint.store.project import Project
from sprint.system.errors import MachineError, SprintError, suggest


def retry(project: Project, name: str, answer: str) -> Item:
    """Reopen an item with fresh attempts. The answer goes into its next prompt."""
    with in_step(project):
        local_landing.repair(project)
        view = look(project)
        item = named(view.backlog, name)
        if any(view.backlog.find(claim.key) is item for claim in live_claims(project)):
            raise SprintError(f"{item.name} is running; wait for its firing to end")
        if any(record.item_id == item.key.id for record in remote_firings.running(project)):
            raise SprintError(f"{item.name} is running in another clone; wait for it to end")
        if request := project.state.item(item.key.id).request:
            raise SprintError(f"{item.name} waits for {request}; merge or close that")
        landing_log.catch_up(project, view.branch.tip)
        with (
            project.state.changing() as standing,
            project.state.changing_item(item.key.id) as memory,
        ):
            memory.attempts, memory.conflicts, memory.note = 0, 0, ""
            memory.counted_from = standing.highest_id + 1
            memory.questioned_landing = project.state.landings().get(item.key.id, 0)
            memory.answers += [answer] if answer else []
            standing.parked_in_a_row = 0
            if standing.hold and standing.hold.kind == "streak":
                standing.hold = None
        try:
            backlog_commits.unpark(project, view, item, answer)
        except Held as held:
            raise MachineError(f"{item.name} stays parked: {held.reason}") from None
    return item


def stop_firing(project: Project, firing_id: int) -> None:
    """Its work is kept and its item is parked, or the next firing would only begin it again."""
    with project.lock():
        claims = [claim for claim in live_claims(project) if claim.firing == firing_id]
        if away := next((r for r in remote_firings.running(project) if r.id == firing_id), None):
            raise SprintError(
                f"firing {firing_id} runs on {remote_firings.host_of(away)}; stop it there"
            )
        if not claims:
            raise SprintError(f"firing {firing_id} is not running; `sprint status` shows which are")
        Worker(project, claims[0].worker).ask_to_stop()


def pause(project: Project) -> None:
    with in_step(project), project.state.changing() as standing:
        standing.paused = True


def resume(project: Project) -> None:
    """Lift every pause and hold. One whose cause is still there comes back."""
    with in_step(project):
        is_spent = budget.hold(project, project.settings(project.branch()).budget)
        with project.state.changing() as standing:
            if is_spent and not standing.paused:
                standing.budget_from = standing.highest_id + 1
            standing.paused, standing.hold, standing.limits = False, None, {}
            standing.parked_in_a_row = 0


def named(backlog: Backlog, name: str) -> Item:
    """The unfinished item with this name, this line, or these words in its text."""
    wanted, items = name.casefold(), [item for item in backlog.items if item.unfinished]
    matches = [item for item in backlog.items if wanted in (item.name.casefold(), item.key.id)]
    matches = matches or [item for item in items if name == str(item.line)]
    matches = matches or [item for item in items if wanted in item.title.casefold()]
    if matches and not any(item.unfinished for item in matches):
        raise SprintError(f"{matches[0].name} is {matches[0].state}; name an unfinished item")
    matches = [item for item in matches if item.state == "parked"] or matches
    if len(matches) > 1:
        lines = ", ".join(str(item.line) for item in matches[:10])
        raise SprintError(f"{name!r} matches the items on lines {lines}; give the line instead")
    if not matches:
        fix = suggest(name, [item.name for item in items[:20]]) if items else "all are finished"
        raise SprintError(f"no item is called {name!r}; {fix}")
    return matches[0]
