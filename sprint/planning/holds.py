"""Holds: the whole sprint waits, with one message, until the cause is gone."""

import socket
from datetime import datetime, timedelta

from msgspec.structs import replace

from sprint.branch import index
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import FiringRecord, Hold, HoldKind, Outcome, TaskKind
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files, user_git
from sprint.system.clock import format_time, is_in_future
from sprint.system.debug import ignoring
from sprint.system.errors import SettingsError
from sprint.system.git import Git, GitError
from sprint.system.text import digest

OF_ONE_MACHINE = (HoldKind.LOGIN, HoldKind.PROGRAM, HoldKind.MACHINE)
OF_AN_AGENT = (HoldKind.LIMIT, HoldKind.LOGIN, HoldKind.OUTAGE, HoldKind.PROGRAM)
ANNOUNCEMENT = "On hold"

_MAX_WAIT = timedelta(hours=1)
# However late the end that an agent reports. The longest usual limit is a week's.
_LONGEST_LIMIT, _LONGEST_HOLD = timedelta(days=8), timedelta(hours=2)
# For these, only trying again can show that the cause is gone. Each wait doubles the last.
_FIRST_WAIT = {
    HoldKind.LIMIT: timedelta(minutes=5),
    HoldKind.LOGIN: timedelta(minutes=15),
    HoldKind.OUTAGE: timedelta(minutes=1),
    HoldKind.PROGRAM: timedelta(minutes=15),
    HoldKind.BASELINE: timedelta(minutes=15),
    HoldKind.LANDING: timedelta(minutes=15),
    HoldKind.MACHINE: timedelta(minutes=1),
}


def in_force(sprint: StoredSprint) -> Hold | None:
    """The hold that a firing ran into, unless its time is up or its cause may be gone."""
    hold = sprint.state.progress.get().hold
    if not (hold and hold.fingerprint and _applies_here(hold)):
        return None
    if hold.until and not has_time_left(hold, sprint.clock()):
        return None
    return hold if hold.fingerprint == _fingerprint(sprint, hold) else None


def has_time_left(hold: Hold, now: datetime) -> bool:
    """Whether its end is still to come. A hold that a wrong clock placed has none left."""
    if not hold.until or hold.until <= now:
        return False
    return not (is_in_future(hold.placed, now) or is_in_future(hold.until, now + _longest(hold)))


def place(sprint: StoredSprint, hold: Hold) -> None:
    """Hold the sprint for something that a firing ran into."""
    if (current := in_force(sprint)) and current.kind == hold.kind:
        return  # another worker met it first
    hold = with_back_off(hold, sprint.state.progress.get().hold, sprint.clock())
    record(sprint, replace(hold, fingerprint=_fingerprint(sprint, hold)))


def record(sprint: StoredSprint, hold: Hold) -> None:
    """Store a hold, and announce it unless it only prolongs the last one."""
    repo = sprint.repo
    with repo.state.transaction():
        last = sprint.state.progress.get().hold
        is_new = not last or last.kind != hold.kind
        if hold == for_remote(repo):  # not stored, or it would replace one that needs a person
            if is_new and not repo.state.remote.get().told_unreachable:
                repo.announce(MessageKind.HOLD, f"{ANNOUNCEMENT}: {hold.reason}")
            repo.state.remote.mark_outage_announced()
            return
        host = socket.gethostname() if repo.remote and hold.kind in OF_ONE_MACHINE else ""
        if is_new:
            text = f"{ANNOUNCEMENT}{host and ' on '}{host}: {describe(hold)}"
            sprint.announce(MessageKind.HOLD, text)
        latest_firing = repo.state.usage.get().highest_id
        sprint.state.progress.set_hold(replace(hold, after=latest_firing, host=host))


def lift_if_disproved(sprint: StoredSprint, firing: FiringRecord) -> None:
    """A firing that began after the hold and was not held shows that the cause is gone."""
    if not (hold := sprint.state.progress.get().hold):
        return
    ran_the_gate = firing.agent or firing.commit or firing.kind == TaskKind.RECHECK
    got_far_enough = firing.outcome != Outcome.CANCELLED and ran_the_gate
    binds_another_host = not _applies_here(hold) and has_time_left(hold, sprint.clock())
    if got_far_enough and not binds_another_host and firing.id > hold.after:
        sprint.state.progress.lift_hold()


def with_back_off(hold: Hold, earlier: Hold | None, now: datetime) -> Hold:
    repeats = earlier.repeats + 1 if earlier and earlier.kind == hold.kind else 0
    hold = replace(hold, repeats=repeats, placed=now)
    if hold.until and hold.until > now:
        return replace(hold, until=min(hold.until, now + _longest(hold)))
    if hold.kind not in _FIRST_WAIT:
        return hold
    wait = min(_FIRST_WAIT[hold.kind] * 2 ** min(repeats, 10), _MAX_WAIT)
    return replace(hold, until=now + wait)


def describe(hold: Hold) -> str:
    return f"{hold.reason} (next try {format_time(hold.until)})" if hold.until else hold.reason


def for_remote(repo: Repository) -> Hold | None:
    reason = repo.state.remote.get().unreachable
    return Hold(HoldKind.OUTAGE, reason) if reason else None


def for_full_disk(repo: Repository) -> Hold | None:
    reason = files.lack_of_space(repo.common) or files.lack_of_space(repo.pool)
    return Hold(HoldKind.MACHINE, reason) if reason else None


def _longest(hold: Hold) -> timedelta:
    return _LONGEST_LIMIT if hold.kind == HoldKind.LIMIT else _LONGEST_HOLD


def _applies_here(hold: Hold) -> bool:
    return hold.host in ("", socket.gethostname())


def _fingerprint(sprint: StoredSprint, hold: Hold) -> str:
    """A digest of the things whose change may have removed the cause."""
    facts: list[object] = [sprint.repo.state.setup.get().settings]
    if hold.kind == HoldKind.MACHINE:  # such as a backlog that could not be read
        with ignoring("a missing backlog is a fact too", OSError):
            backlog = files.expand_home(sprint.repo.last_settings.backlog)
            facts.append((sprint.repo.home / backlog).stat().st_mtime_ns)
    if hold.kind in (HoldKind.BASELINE, HoldKind.STREAK, HoldKind.LANDING):
        with ignoring("a missing branch is reported by the firing", SettingsError, GitError):
            facts.append(branch := sprint.branch())
            if hold.kind == HoldKind.LANDING and branch.checkout:
                facts.append(Git(branch.checkout)("ls-files", "--unmerged"))
                facts.append(index.lock_of(branch.checkout).exists())
                facts.append(user_git.running_in(branch.checkout))
    return digest(*facts)
