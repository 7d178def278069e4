"""A machine of the fleet. Its activity is the ordinary firing, in its own clone."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from sprint.branch.view import look
from sprint.firing.context import Controls
from sprint.firing.lifecycle import fire
from sprint.firing.recover import recover, write_off
from sprint.fleet.service import Fleet, identity
from sprint.fleet.workflow import BUILD, LOOK, Outlook, Sprint, look_queue
from sprint.notify.heartbeat import beating
from sprint.planning import holds
from sprint.planning.completion import take_stock
from sprint.planning.readiness import Idle, Plan, ready_items
from sprint.remote import remote_firings, sharing
from sprint.store.claims import live_claims
from sprint.store.project import Project
from sprint.store.records import Schedule
from sprint.system.errors import SprintError
from sprint.triggers import scheduler_sync, tick

Result = TypeVar("Result")

_POLL = 0.2
_REST = 5
_MAX_LISTED = 500


async def work(fleet: Fleet, project: Project, controls: Controls, slots: int) -> None:
    """Until the controls close. While this machine cannot build, it leaves the items to others."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(slots + 4))
    while not controls.closing.is_set():
        if await asyncio.to_thread(_is_fit, project):
            await _poll(fleet, _Activities(fleet, project, replace(controls, workers=slots)), slots)
        else:
            await asyncio.to_thread(controls.closing.wait, _REST)


async def _poll(fleet: Fleet, activities: "_Activities", slots: int) -> None:
    patience, name = timedelta(days=1), identity(slots)
    builder = Worker(
        fleet.client,
        task_queue=fleet.name,
        identity=name,
        workflows=[Sprint],
        activities=[activities.build],
        max_concurrent_activities=slots,
        graceful_shutdown_timeout=patience,
    )
    looker = Worker(
        fleet.client,
        task_queue=look_queue(fleet.name),
        identity=name,
        activities=[activities.look],
        graceful_shutdown_timeout=patience,
    )
    async with looker, builder:
        while activities.are_wanted:
            await asyncio.sleep(_POLL)


class _Activities:
    def __init__(self, fleet: Fleet, project: Project, controls: Controls) -> None:
        self._fleet, self._project, self._controls = fleet, project, controls
        self._is_fit = True

    @property
    def are_wanted(self) -> bool:
        return self._is_fit and not self._controls.closing.is_set()

    @activity.defn(name=LOOK)
    async def look(self) -> Outlook:
        if not (described := await self._fleet.describe()):
            return Outlook("stopped")
        schedule = Schedule("", described.info.last_updated_at or described.info.created_at)
        upcoming, ready = await self._beating(lambda _: _look(self._project, schedule))
        self._require_fitness(upcoming)
        state = upcoming.state if isinstance(upcoming, Idle) else "running"
        if state in ("all-clear", "idle"):
            await self._fleet.stop()
        slots = max(await self._fleet.slots(), self._controls.workers or 1)
        return Outlook(state, ready if state == "running" else [], slots)

    @activity.defn(name=BUILD)
    async def build(self, item_id: str) -> bool:
        """False if no firing could begin."""
        choose = partial(_choose, item_id=item_id, is_retry=activity.info().attempt > 1)
        result = await self._beating(lambda controls: fire(self._project, controls, choose))
        self._require_fitness(result)
        return not isinstance(result, Idle)

    def _require_fitness(self, result: object) -> None:
        if isinstance(result, Idle) and _is_own_trouble(self._project, result):
            self._is_fit = False
            raise ApplicationError(result.reason, category=ApplicationErrorCategory.BENIGN)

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


def _is_fit(project: Project) -> bool:
    with suppress(SprintError), tick.errors_to_inbox(project), sharing.in_step(project):
        upcoming = take_stock(project, look(project))
        return not (isinstance(upcoming, Idle) and _is_own_trouble(project, upcoming))
    return False


def _is_own_trouble(project: Project, idle: Idle) -> bool:
    is_local = idle.hold and idle.hold.kind in holds.OF_ONE_MACHINE
    return bool(is_local or project.state.standing().unreachable)


def _look(project: Project, schedule: Schedule) -> tuple[Plan | Idle, list[str]]:
    with beating(project), sharing.in_step(project):
        recover(project)
        upcoming = take_stock(project, look(project))
        if not project.state.standing().all_clear and (
            why := scheduler_sync.why_over(project, schedule)
        ):
            with project.state.changing() as standing:
                project.announce(standing, "schedule-ended", why, share=True)
            return Idle("idle", why), []
        ready = ready_items(project, look(project), live_claims(project))
        return upcoming, [item.key.id for item in ready][:_MAX_LISTED]


def _choose(project: Project, controls: Controls, *, item_id: str, is_retry: bool) -> Plan | Idle:
    for record in remote_firings.running(project):
        if is_retry and record.item_id == item_id:  # Temporal has lost that worker's heartbeat
            write_off(project, record)
    return take_stock(project, look(project), controls.workers, only=item_id)
