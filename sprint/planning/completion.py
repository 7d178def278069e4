"""Taking stock between firings: parking what must be parked, and noticing the sprint's end."""

from contextlib import suppress
from pathlib import Path

from sprint.backlog.model import Item
from sprint.branch import backlog_commits, landing_log, pull_request_landing
from sprint.branch.view import View, look
from sprint.planning import holds
from sprint.planning.readiness import Idle, Plan, plan
from sprint.store.claims import live_claims
from sprint.store.endings import Held
from sprint.store.project import Project
from sprint.store.records import Hold, Standing
from sprint.system import files
from sprint.system.errors import suggest
from sprint.triggers import scheduler_sync

MAX_PARKED_IN_A_ROW = 3


def take_stock(
    project: Project, view: View, workers: int | None = None, only: str = ""
) -> Plan | Idle:
    """Bring the records up to date with the backlog, and say what comes next."""
    if not project.state.standing().unreachable:
        view = pull_request_landing.follow_up(project, view) if view.branch.remote else view
        landing_log.catch_up(project, view.branch.tip)
        view = _write_notes(project, _question_items(project, view))
        if any(item.unfinished for item in view.backlog.items):
            _go_on(project, view)
    upcoming = plan(project, view, live_claims(project), workers, only)
    if isinstance(upcoming, Idle):
        _note_idle(project, upcoming)
    return upcoming


def sentinel(project: Project) -> Path:
    return project.directory / "ALL_CLEAR"


def ask(project: Project, standing: Standing, item_id: str, name: str, note: str) -> None:
    """Decide to park an item. Its attempts and its budget start afresh when it is reopened."""
    with project.state.changing_item(item_id) as memory:
        memory.note, memory.attempts, memory.conflicts = note, 0, 0
        memory.counted_from = standing.highest_id + 1
    project.announce(standing, "parked", f"{name} is parked: {note}")


def doubts(project: Project, view: View) -> dict[str, str]:
    """By item ID, why an open item must not be built until a person has looked at it."""
    standing, landings = project.state.standing(), project.state.landings()
    found = {}
    for item in view.backlog.in_state("open", "waiting"):
        landing = landings.get(item.key.id, -1)
        if landing >= standing.first_firing and not _was_questioned(project, item, landing):
            found[item.key.id] = (
                f"It landed in firing {landing} and is open again, by a revert or because an old "
                "copy of this file was saved. Tick it, or delete this line to build it again."
            )
        elif item.agent and item.agent not in view.settings.profiles:
            fix = suggest(item.agent, view.settings.profiles)
            found[item.key.id] = f"No agent is called {item.agent!r}; {fix}"
    return found


def _was_questioned(project: Project, item: Item, landing: int) -> bool:
    """Or it has just been merged on the forge, which `proposals` will hear of."""
    memory = project.state.item(item.key.id)
    return memory.questioned_landing == landing or bool(memory.request)


def _question_items(project: Project, view: View) -> View:
    found = doubts(project, view)
    for item in (item for item in view.backlog.items if item.key.id in found):
        with project.state.changing() as standing:
            ask(project, standing, item.key.id, item.name, found[item.key.id])
            with project.state.changing_item(item.key.id) as memory:
                memory.questioned_landing = project.state.landings().get(item.key.id, 0)
    return look(project, view.settings) if found else view


def _write_notes(project: Project, view: View) -> View:
    with suppress(Held):  # the notes stay on record until the backlog can be edited
        for item_id, note in project.state.unwritten_notes().items():
            if item := next((item for item in view.backlog.items if item.key.id == item_id), None):
                view = backlog_commits.park(project, view, item, note)
            with project.state.changing_item(item_id) as memory:
                memory.note = ""
            view = look(project, view.settings)
    return view


def _go_on(project: Project, view: View) -> None:
    sentinel(project).unlink(missing_ok=True)
    with project.state.changing() as standing:
        if standing.all_clear:
            standing.all_clear, standing.sprint = False, standing.sprint + 1
            standing.first_firing = standing.highest_id + 1
        if standing.parked_in_a_row >= MAX_PARKED_IN_A_ROW:
            standing.parked_in_a_row = 0
            reason = (
                f"{MAX_PARKED_IN_A_ROW} items in a row ran out of attempts, so the cause may be "
                "common to all; read `sprint log`, then run `sprint resume`"
            )
            if view.backlog.in_state("open"):
                holds.place(project, standing, Hold("streak", reason))


def _note_idle(project: Project, idle: Idle) -> None:
    with project.state.changing() as standing:
        if idle.hold:
            holds.note(project, standing, idle.hold)
        elif idle.state == "stalled":
            project.announce_change(standing, "stalled", f"Stalled: {idle.reason}")
        elif idle.state == "all-clear" and not standing.all_clear:
            standing.all_clear, standing.hold, standing.announced = True, None, {}
            project.announce(standing, "all-clear", idle.reason)
    if idle.state == "all-clear":
        if not sentinel(project).exists():
            stamp = project.clock().isoformat(timespec="seconds")
            files.write_atomically(sentinel(project), f"{idle.reason} ({stamp})\n".encode())
        if standing.schedule:
            scheduler_sync.stop(project)
    if project.state.standing().unsynced:
        scheduler_sync.sync(project)
