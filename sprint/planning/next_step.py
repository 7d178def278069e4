"""Between firings: update the records from the branch, and find the backlog's next step."""

import os

from sprint.branch import landing_log, rewording
from sprint.branch.landing_choice import landing_to_reconcile
from sprint.branch.view import View
from sprint.planning import all_clear, holds, parking, readiness, schedule_end
from sprint.planning.assignment import Assignment, Idle
from sprint.settings import config
from sprint.settings.message_kinds import MessageKind
from sprint.store import idle_note
from sprint.store.claims import claimed, live_claims
from sprint.store.project import Project
from sprint.store.records import HoldKind, SprintState
from sprint.system.debug import ignoring
from sprint.system.files import expand_home

_TIMED_HOLDS = (HoldKind.LIMIT, HoldKind.LOGIN, HoldKind.OUTAGE)
_LASTING_STATES = (SprintState.ALL_CLEAR, SprintState.STALLED, SprintState.PAUSED)


def update_and_plan(
    project: Project, view: View, workers: int | None = None, only: str = ""
) -> Assignment | Idle:
    """Choose what fires next, and record a hold, a stall or ALL CLEAR."""
    project.assert_locked()
    if view.documents and not project.state.remote.get().unreachable:
        view = _update(project, view)
    upcoming = readiness.next_item(project, view, live_claims(project), workers, only)
    if isinstance(upcoming, Assignment):
        if item := view.backlog.find(upcoming.key):
            rewording.remember(project, view.backlog, item)
        return upcoming
    if upcoming.hold:
        holds.record(project, upcoming.hold)
    elif upcoming.state == SprintState.STALLED:
        project.announce_change(MessageKind.STALLED, f"Stalled: {upcoming.reason}")
    elif upcoming.state == SprintState.ALL_CLEAR:
        all_clear.declare(project, upcoming.reason)
    return upcoming


def write_idle_note(project: Project, view: View, idle: Idle) -> None:
    """Let later firings exit early, if only three files, a command or the clock can bring work."""
    will_last = idle.state in _LASTING_STATES or (idle.hold and idle.hold.kind in _TIMED_HOLDS)
    is_checked_out = view.branch.checkout == project.root and not view.branch.busy
    if not (will_last and is_checked_out) or view.rules.is_folder or _has_chores(project, view):
        return
    evidence = {
        project.common / "HEAD": os.fsencode(f"ref: {view.branch.ref}\n"),
        project.root / config.FILE_NAME: project.state.setup.get().settings,
        project.root / expand_home(view.settings.backlog): view.document.data,
    }
    ends = [idle.hold.until] if idle.hold and idle.hold.until else []
    run = None
    if (schedule := project.state.scheduling.get().schedule) and project.home == project.root:
        ends += [end.time for end in schedule_end.ends_of(project, schedule)]
        run = {"expression": schedule.expression, "since": schedule.since.isoformat()}
    now, times = project.clock().timestamp(), [end.timestamp() for end in ends]
    with ignoring("the note only saves time", OSError):
        idle_note.write(project.directory, evidence, now, times, run)


def _update(project: Project, view: View) -> View:
    view = landing_to_reconcile(project, view).reconcile(view)
    landing_log.catch_up(project, view.branch.tip)
    view = parking.write_notes(project, parking.park_doubtful_items(project, view))
    rewording.remember_all(project, view.backlog)
    if any(item.unfinished for item in view.backlog.items):
        all_clear.withdraw(project)
        parking.hold_after_streak(project, view)
    return view


def _has_chores(project: Project, view: View) -> bool:
    """Whether even an idle firing has something to do."""
    return bool(
        view.settings.notify.heartbeat
        or any(claimed(project))
        or project.state.unwritten_notes()
        or project.state.scheduling.get().unsynced
        or project.state.notifications.get().undelivered
    )
