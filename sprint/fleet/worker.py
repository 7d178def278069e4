"""A fleet worker. Its Temporal activity is an ordinary firing in the worker's own clone."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from sprint import api
from sprint.branch.view import read_view
from sprint.firing.context import Controls
from sprint.firing.recover import recover, write_off
from sprint.fleet.service import Fleet, identity
from sprint.fleet.workflow import BUILD, PLAN, ReadyItems, Sprint, planning_queue
from sprint.notify.heartbeat import pinging
from sprint.planning import holds, schedule_end
from sprint.planning.next_step import update_and_plan
from sprint.planning.plan import Idle, Plan
from sprint.planning.readiness import ready_items
from sprint.remote import remote_firings, sharing
from sprint.settings.message_kinds import MessageKind
from sprint.store.claims import live_claims
from sprint.store.project import Project
from sprint.store.records import Schedule, SprintState
from sprint.triggers import scheduler_sync
from sprint.triggers.housekeeping import errors_only_to_inbox, errors_to_inbox

Result = TypeVar("Result")

_POLL = 0.2
_RECHECK_DELAY = 5
_MAX_LISTED = 500


async def work(fleet: Fleet, project: Project, controls: Controls, slots: int) -> None:
    """Take items until the controls close, except while this machine is unable to build."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(slots + 4))
    while not controls.closing.is_set():
        if await asyncio.to_thread(_can_build, project):
            await _poll(fleet, _Activities(fleet, project, replace(controls, workers=slots)), slots)
        else:
            await asyncio.to_thread(controls.closing.wait, _RECHECK_DELAY)


async def _poll(fleet: Fleet, activities: "_Activities", slots: int) -> None:
    shutdown_timeout, name = timedelta(days=1), identity(slots)
    builder = Worker(
        fleet.client,
        task_queue=fleet.name,
        identity=name,
        workflows=[Sprint],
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
    def __init__(self, fleet: Fleet, project: Project, controls: Controls) -> None:
        self._fleet, self._project, self._controls = fleet, project, controls
        self._can_build = True

    @property
    def should_poll(self) -> bool:
        return self._can_build and not self._controls.closing.is_set()

    @activity.defn(name=PLAN)
    async def plan(self) -> ReadyItems:
        if not (described := await self._fleet.describe()):
            return ReadyItems("stopped")
        schedule = Schedule("", described.info.last_updated_at or described.info.created_at)
        upcoming, ready = await self._with_heartbeat(lambda _: _list_ready(self._project, schedule))
        self._fail_on_local_problem(upcoming)
        state = upcoming.state if isinstance(upcoming, Idle) else SprintState.RUNNING
        if state in (SprintState.ALL_CLEAR, SprintState.IDLE):
            await self._fleet.stop()
        slots = max(await self._fleet.slots(), self._controls.workers or 1)
        return ReadyItems(state.value, ready if state == SprintState.RUNNING else [], slots)

    @activity.defn(name=BUILD)
    async def build(self, item_id: str) -> bool:
        """Fire the item. Returns False if no firing could begin."""
        is_retry = activity.info().attempt > 1
        idle = await self._with_heartbeat(partial(_build, self._project, item_id, is_retry))
        self._fail_on_local_problem(idle)
        return idle is None

    def _fail_on_local_problem(self, result: object) -> None:
        if isinstance(result, Idle) and _is_local_problem(self._project, result):
            self._can_build = False
            raise ApplicationError(result.reason, category=ApplicationErrorCategory.BENIGN)

    async def _with_heartbeat(self, task: Callable[[Controls], Result]) -> Result:
        """Run the task and send heartbeats. Stop it if Temporal gives it to another worker."""
        own = replace(self._controls, stop=threading.Event())

        def run() -> Result:
            with errors_to_inbox(self._project):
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


def _can_build(project: Project) -> bool:
    with errors_only_to_inbox(project), sharing.synced(project):
        upcoming = _update_and_plan(project)
        return not (isinstance(upcoming, Idle) and _is_local_problem(project, upcoming))
    return False


def _is_local_problem(project: Project, idle: Idle) -> bool:
    is_local = idle.hold and idle.hold.kind in holds.OF_ONE_MACHINE
    return bool(is_local or project.state.remote.get().unreachable)


def _list_ready(project: Project, schedule: Schedule) -> tuple[Plan | Idle, list[str]]:
    with pinging(project), sharing.synced(project):
        recover(project)
        upcoming = _update_and_plan(project)
        if not project.state.progress.get().all_clear and (
            why := schedule_end.why_over(project, schedule)
        ):
            project.announce(MessageKind.SCHEDULE_ENDED, why, share=True)
            return Idle(SprintState.IDLE, why), []
        ready = ready_items(project, read_view(project), live_claims(project))
        audit = [upcoming.key.id] if isinstance(upcoming, Plan) else []  # which is no item
        return upcoming, [item.key.id for item in ready][:_MAX_LISTED] or audit


def _update_and_plan(project: Project) -> Plan | Idle:
    upcoming = update_and_plan(project, read_view(project))
    scheduler_sync.sync_if_needed(project)
    return upcoming


def _build(project: Project, item_id: str, is_retry: bool, controls: Controls) -> Idle | None:
    """Fire the item. Returns why it could not be fired, if it could not."""
    if is_retry:  # Temporal has lost the heartbeat of the worker that had it
        with sharing.synced(project):
            for record in remote_firings.running(project):
                if record.item_id == item_id:
                    write_off(project, record)
    idle: list[Idle] = []
    api.Sprint(project, replace(controls, on_idle=idle.append)).fire(item_id=item_id)
    return next(iter(idle), None)
