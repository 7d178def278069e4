"""A machine of the fleet. Its activity is the ordinary firing, in its own clone."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TypeVar

from temporalio import activity
from temporalio.worker import Worker

from sprint.firing import elsewhere, tick, timetable
from sprint.firing.context import Controls
from sprint.firing.plan import Idle, Plan, ready_items
from sprint.firing.recover import recover, write_off
from sprint.firing.road import fire
from sprint.firing.stock import take_stock
from sprint.firing.view import look
from sprint.firing.workers import live_claims
from sprint.fleet.service import Fleet
from sprint.fleet.workflow import BUILD, LOOK, Outlook, Sprint, look_queue
from sprint.project import Project
from sprint.records import Schedule
from sprint.remote import sharing

Result = TypeVar("Result")

_POLL = 0.2
_MAX_LISTED = 500


async def work(fleet: Fleet, project: Project, controls: Controls, slots: int) -> None:
    """Until the controls close. What is running then finishes, unless they say stop."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(slots + 2))
    activities = _Activities(fleet, project, replace(controls, workers=slots))
    builder = Worker(
        fleet.client,
        task_queue=fleet.name,
        workflows=[Sprint],
        activities=[activities.build],
        max_concurrent_activities=slots,
        graceful_shutdown_timeout=timedelta(days=1),
    )
    looker = Worker(fleet.client, task_queue=look_queue(fleet.name), activities=[activities.look])
    async with builder, looker:
        while not controls.closing.is_set():
            await asyncio.sleep(_POLL)


class _Activities:
    def __init__(self, fleet: Fleet, project: Project, controls: Controls) -> None:
        self._fleet, self._project, self._controls = fleet, project, controls

    @activity.defn(name=LOOK)
    async def look(self) -> Outlook:
        if not (described := await self._fleet.describe()):
            return Outlook("stopped", [])
        schedule = Schedule("", described.info.last_updated_at or described.info.created_at)
        outlook = await self._beating(lambda _: _look(self._project, schedule))
        if outlook.state in ("all-clear", "stopped"):
            await self._fleet.stop()
        return outlook

    @activity.defn(name=BUILD)
    async def build(self, item_id: str) -> bool:
        """False if no firing could begin."""
        choose = partial(_choose, item_id=item_id, is_retry=activity.info().attempt > 1)
        result = await self._beating(lambda controls: fire(self._project, controls, choose))
        return not isinstance(result, Idle)

    async def _beating(self, task: Callable[[Controls], Result]) -> Result:
        """If Temporal has given the task to another worker meanwhile, it is stopped here."""
        own = replace(self._controls, stop=threading.Event())

        def run() -> Result:
            with tick.errors_to_inbox(self._project):
                return task(own)

        running = asyncio.ensure_future(asyncio.to_thread(run))
        try:
            while not running.done():
                activity.heartbeat()
                await asyncio.wait([running], timeout=_POLL)
                if self._controls.stop.is_set():
                    own.stop.set()
        except asyncio.CancelledError:
            own.stop.set()
            await asyncio.wait([running])
            raise
        return running.result()


def _look(project: Project, schedule: Schedule) -> Outlook:
    with sharing.in_step(project):
        recover(project)
        upcoming = take_stock(project, look(project))
        if isinstance(upcoming, Idle) and upcoming.state == "all-clear":
            return Outlook(upcoming.state, [])
        if reason := timetable.why_over(project, schedule):
            with project.state.changing() as standing:
                project.announce(standing, "schedule-ended", reason)
            return Outlook("stopped", [])
        if isinstance(upcoming, Idle) and upcoming.state != "running":
            return Outlook(upcoming.state, [])
        ready = ready_items(project, look(project), live_claims(project))
        return Outlook("running", [item.key.id for item in ready][:_MAX_LISTED])


def _choose(project: Project, controls: Controls, *, item_id: str, is_retry: bool) -> Plan | Idle:
    for record in elsewhere.running(project):
        if is_retry and record.item_id == item_id:  # Temporal has lost that worker's heartbeat
            write_off(project, record)
    return take_stock(project, look(project), controls.workers, only=item_id)
