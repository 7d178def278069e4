"""When the backlog's schedule ends by itself."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sprint.store.records import Schedule
from sprint.store.stored_sprint import StoredSprint
from sprint.system.clock import format_time

MAX_TIME_WITHOUT_LANDING = timedelta(days=7)


class End(NamedTuple):
    time: datetime
    reason: str


def ends_of(sprint: StoredSprint, schedule: Schedule) -> list[End]:
    """As things stand now; a landing puts one of them off."""
    ends = []
    if until := schedule.until:
        ends.append(End(until, f"The schedule ended at {format_time(until)}, as asked"))
    if any(watcher.item or watcher.spec.add_item for watcher in sprint.repo.state.watchers()):
        return ends  # work is expected, and watchers expire
    last = sprint.state.last_landed_item()
    since = max(schedule.since, last.finished or sprint.clock()) if last else schedule.since
    reason = "The schedule ended after 7 days without a landing; `sprint start` restarts it"
    return [*ends, End(since + MAX_TIME_WITHOUT_LANDING, reason)]


def why_over(sprint: StoredSprint, schedule: Schedule) -> str:
    now = sprint.clock()
    return next((end.reason for end in ends_of(sprint, schedule) if now >= end.time), "")
