"""The foreground scheduler. Each scheduled run is a thread of this process."""

import threading
import time
from datetime import datetime

from sprint.branch.view import read_view_if_any
from sprint.firing.context import Controls
from sprint.notify.heartbeat import pinging
from sprint.planning import schedule_end
from sprint.schedule import expression
from sprint.schedule.protocol import ON_TIME
from sprint.store.records import Schedule
from sprint.store.stored_sprint import StoredSprint
from sprint.triggers import scheduled_run, scheduler_sync
from sprint.triggers.housekeeping import errors_only_to_inbox

_POLL = 0.25


def serve(
    sprint: StoredSprint, controls: Controls, schedule: Schedule | None, *, has_backlog: bool
) -> None:
    """Fire each part on its expression, until no part is left.

    With a schedule, this sprint's backlog runs on that and starts at once. Without one, the
    backlogs that are scheduled start at once.
    """
    threads: list[threading.Thread] = []
    last, known = sprint.clock(), set[str]()
    backlogs = [sprint] if schedule else scheduler_sync.scheduled(sprint)
    eager = {*map(scheduler_sync.part_of, backlogs), scheduler_sync.SWEEP}
    while not controls.closing.is_set() and (parts := _parts(sprint, schedule, has_backlog)):
        now = sprint.clock()
        at_once = eager - known
        for part, text in parts.items():
            if part in at_once or is_run_due(text, last, now):
                arguments = (sprint, controls, schedule, part)
                threads.append(threading.Thread(target=_run, args=arguments))
                threads[-1].start()
        last, known = now, set(parts)
        threads = [thread for thread in threads if thread.is_alive()]
        time.sleep(_POLL)  # not `closing.wait`, whose lock a signal's handler may need
    for thread in threads:
        thread.join()


def is_run_due(text: str, last: datetime, now: datetime) -> bool:
    """Whether a run was due between `last` and `now`. Runs missed during sleep do not count."""
    if now.timestamp() // 60 <= last.timestamp() // 60:
        return False
    return next(expression.parse(text).after(max(last, now - ON_TIME))) <= now


def _parts(sprint: StoredSprint, schedule: Schedule | None, has_backlog: bool) -> dict[str, str]:
    """The parts to fire.

    While loops keep `serve` running, the backlog stays among them, so that items added after ALL
    CLEAR are built.
    """
    parts = scheduler_sync.expressions(sprint)
    if not schedule or ((named := sprint.named) and named.ended):
        return parts
    parts.pop(own := scheduler_sync.part_of(sprint), None)
    is_clear = sprint.state.progress.get().all_clear or not has_backlog
    if schedule_end.why_over(sprint, schedule) or (is_clear and not parts):
        return parts
    return parts | {own: schedule.expression}


def _run(sprint: StoredSprint, controls: Controls, schedule: Schedule | None, part: str) -> None:
    owner = scheduler_sync.sprint_for(sprint, part) or sprint.main
    with errors_only_to_inbox(sprint.repo, owner.key), pinging(owner):
        if not schedule or part != scheduler_sync.part_of(sprint):
            scheduled_run.dispatch(sprint, controls, part)
        elif read_view_if_any(sprint).documents:
            scheduled_run.run_backlog(sprint, controls, schedule)
