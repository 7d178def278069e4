"""Between firings: update the records from the branch, and find the backlog's next step."""

import os

from msgspec.structs import replace

from sprint.branch import landing_log, rewording
from sprint.branch.landing_choice import landing_to_reconcile
from sprint.branch.view import View
from sprint.planning import all_clear, holds, parking, readiness, reopening, schedule_end
from sprint.planning.assignment import Assignment, Idle
from sprint.settings import config
from sprint.settings.message_kinds import MessageKind
from sprint.store import idle_note
from sprint.store.claims import claimed, own_claims
from sprint.store.endings import Held
from sprint.store.records import HoldKind, SprintState
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.files import expand_home

_TIMED_HOLDS = (HoldKind.LIMIT, HoldKind.LOGIN, HoldKind.OUTAGE)
_LASTING_STATES = (SprintState.ALL_CLEAR, SprintState.STALLED, SprintState.PAUSED)


def update_and_plan(
    sprint: StoredSprint, view: View, workers: int | None = None, only: str = ""
) -> Assignment | Idle:
    """Choose what fires next, and record a hold, a stall or ALL CLEAR."""
    sprint.repo.assert_locked()
    if view.documents and not sprint.repo.state.remote.get().unreachable:
        view = _update(sprint, view)
    upcoming = readiness.next_item(sprint, view, own_claims(sprint), workers, only)
    if isinstance(upcoming, Assignment):
        if item := view.backlog.find(upcoming.key):
            rewording.remember(sprint, view.backlog, item)
        return upcoming
    if upcoming.hold:
        holds.record(sprint, upcoming.hold)
    elif upcoming.state == SprintState.STALLED and not upcoming.is_in_review:
        sprint.repo.announce_change(MessageKind.STALLED, f"Stalled: {upcoming.reason}", sprint.key)
    elif upcoming.state == SprintState.ALL_CLEAR:
        all_clear.declare(sprint, upcoming.reason, keeps_schedule=_expects_more(sprint, view))
    return upcoming


def write_idle_note(sprint: StoredSprint, view: View, idle: Idle) -> None:
    """Let later firings exit early, if only three files, a command or the clock can bring work."""
    will_last = idle.state in _LASTING_STATES or (idle.hold and idle.hold.kind in _TIMED_HOLDS)
    is_checked_out = view.branch.checkout == sprint.repo.root and not view.branch.busy
    if (
        sprint.key
        or not (will_last and is_checked_out)
        or view.rules.is_folder
        or _has_chores(sprint, view)
    ):
        return
    evidence = {
        sprint.repo.common / "HEAD": os.fsencode(f"ref: {view.branch.ref}\n"),
        sprint.repo.root / config.FILE_NAME: sprint.repo.state.setup.get().settings,
        sprint.repo.root / expand_home(view.settings.backlog): view.document.data,
    }
    ends = [idle.hold.until] if idle.hold and idle.hold.until else []
    run = None
    if (schedule := sprint.state.progress.get().schedule) and sprint.repo.home == sprint.repo.root:
        ends += [end.time for end in schedule_end.ends_of(sprint, schedule)]
        run = {"expression": schedule.expression, "since": schedule.since.isoformat()}
    now, times = sprint.clock().timestamp(), [end.timestamp() for end in ends]
    with ignoring("the note only saves time", OSError):
        idle_note.write(sprint.repo.directory, evidence, now, times, run)


def _update(sprint: StoredSprint, view: View) -> View:
    view = _reconcile(sprint, view)
    landing_log.catch_up(sprint, view.branch.tip)
    view = reopening.untick_requested(sprint, view)
    view = parking.write_notes(sprint, parking.park_doubtful_items(sprint, view))
    rewording.remember_all(sprint, view.backlog)
    if any(item.unfinished for item in view.backlog.items):
        all_clear.withdraw(sprint, view.backlog)
        parking.hold_after_streak(sprint, view)
    return view


def _expects_more(sprint: StoredSprint, view: View) -> bool:
    """Whether the forge may bring work after ALL CLEAR: an issue, or feedback on the plan."""
    return bool(view.settings.issues.label or ((named := sprint.named) and named.has_request))


def _reconcile(sprint: StoredSprint, view: View) -> View:
    """Read the forge, unless a hold says to leave it alone for now."""
    progress = sprint.state.progress
    if (hold := holds.in_force(sprint)) and hold.is_of_forge:
        return view
    try:
        view = landing_to_reconcile(sprint, view).reconcile(view)
    except Held as held:
        holds.place(sprint, replace(held.hold, is_of_forge=True))
    else:
        if (hold := progress.get().hold) and hold.is_of_forge:
            progress.lift_hold()
    return view


def _has_chores(sprint: StoredSprint, view: View) -> bool:
    """Whether even an idle firing has something to do."""
    return bool(
        view.settings.notify.heartbeat
        or view.settings.issues.label
        or any(claimed(sprint.repo))
        or sprint.state.unwritten_notes()
        or reopening.requested(sprint, view)
        or sprint.repo.state.scheduling.get().unsynced
        or sprint.repo.state.notifications.get().undelivered
    )
