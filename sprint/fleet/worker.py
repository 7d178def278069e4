"""A fleet worker. Its Temporal activity is an ordinary firing in the worker's own clone."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from typing import TypeVar

from msgspec.structs import replace
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from sprint.api import fleet as clone
from sprint.api.firing import Controls
from sprint.api.handle import Handle
from sprint.fleet.service import Fleet, identity
from sprint.fleet.workflow import BUILD, PLAN, ReadyItems, SprintWorkflow, planning_queue
from sprint.results import Idle, SprintState

Result = TypeVar("Result")

_POLL = 0.2
_RECHECK_DELAY = 5


async def work(fleet: Fleet, handle: Handle, controls: Controls, slots: int) -> None:
    """Take items until the controls close, except while this machine is unable to build."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(slots + 4))
    while not controls.closing.is_set():
        if await asyncio.to_thread(clone.can_build, handle):
            await _poll(fleet, _Activities(fleet, handle, replace(controls, workers=slots)), slots)
        else:
            await asyncio.to_thread(controls.closing.wait, _RECHECK_DELAY)


async def _poll(fleet: Fleet, activities: "_Activities", slots: int) -> None:
    shutdown_timeout, name = timedelta(days=1), identity(slots)
    builder = Worker(
        fleet.client,
        task_queue=fleet.name,
        identity=name,
        workflows=[SprintWorkflow],
        activities=[activities.build],
        max_concurrent_activities=slots,
        graceful_shutdown_timeout=shutdown_timeout,
    )
    planner = Worker(
        fleet.client,
        task_queue=planning_queue(fleet.name),
        identity=name,
        activities=[activities.plan],
        graceful_shutdown_timeout=shutdown_timeout,
    )
    async with planner, builder:
        while activities.should_poll:
            await asyncio.sleep(_POLL)


class _Activities:
    def __init__(self, fleet: Fleet, handle: Handle, controls: Controls) -> None:
        self._fleet, self._handle, self._controls = fleet, handle, controls
        self._can_build = True

    @property
    def should_poll(self) -> bool:
        return self._can_build and not self._controls.closing.is_set()

    @activity.defn(name=PLAN)
    async def plan(self) -> ReadyItems:
        if not (described := await self._fleet.describe()):
            return ReadyItems("stopped")
        since = described.info.last_updated_at or described.info.created_at
        idle, ready = await self._with_heartbeat(lambda _: clone.list_ready(self._handle, since))
        self._fail_on_local_problem(idle)
        state = idle.state if idle else SprintState.RUNNING
        if state in (SprintState.ALL_CLEAR, SprintState.IDLE):
            await self._fleet.stop()
        slots = max(await self._fleet.slots(), self._controls.workers or 1)
        return ReadyItems(state.value, ready if state == SprintState.RUNNING else [], slots)

    @activity.defn(name=BUILD)
    async def build(self, item_id: str) -> bool:
        """Fire the item. Returns False if no firing could begin."""
        is_retry = activity.info().attempt > 1
        idle = await self._with_heartbeat(partial(clone.build, self._handle, item_id, is_retry))
        self._fail_on_local_problem(idle)
        return idle is None

    def _fail_on_local_problem(self, idle: Idle | None) -> None:
        if idle and clone.is_local_problem(self._handle, idle):
            self._can_build = False
            raise ApplicationError(idle.reason, category=ApplicationErrorCategory.BENIGN)

    async def _with_heartbeat(self, task: Callable[[Controls], Result]) -> Result:
        """Run the task and send heartbeats. Stop it if Temporal gives it to another worker."""
        own = replace(self._controls, stop=threading.Event())
        running = asyncio.ensure_future(asyncio.to_thread(task, own))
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
