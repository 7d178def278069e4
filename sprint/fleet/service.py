"""The sprint's Schedule on a Temporal server."""

import asyncio
import os
import re
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

from temporalio import client as api
from temporalio.api.enums.v1 import DescribeTaskQueueMode, TaskQueueType
from temporalio.api.taskqueue.v1 import PollerInfo, TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError, RPCStatusCode

from sprint.api import fleet as clone
from sprint.api.handle import Handle
from sprint.fleet.workflow import planning_queue
from sprint.schedule.expression import Expression
from sprint.system.errors import MachineError
from sprint.system.patterns import regex
from sprint.system.text import one_line

_DEFAULT_ADDRESS = "localhost:7233"
_SLOTS = regex(r" -j (\d+)$")
_CATCH_UP = timedelta(minutes=1)
_ACTIVITIES = TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY
_UNVERSIONED = ""


class Fleet:
    """A sprint's fleet. The Schedule, its workflows and their task queue share one name."""

    def __init__(self, client: api.Client, name: str, handle: Handle) -> None:
        self._handle = handle
        self.client = client
        self.name = name
        self._schedule = client.get_schedule_handle(name)

    async def start(self, when: Expression | timedelta, heartbeat: float) -> None:
        action = api.ScheduleActionStartWorkflow(
            "sprint", heartbeat, id=self.name, task_queue=self.name
        )
        policy = api.SchedulePolicy(api.ScheduleOverlapPolicy.SKIP, _CATCH_UP)
        schedule = api.Schedule(action, _spec(when), policy)
        try:
            await self.client.create_schedule(self.name, schedule, trigger_immediately=True)
        except api.ScheduleAlreadyRunningError:
            await self._schedule.update(lambda _: api.ScheduleUpdate(schedule))
            await self._schedule.trigger()
        await asyncio.to_thread(clone.record, self._handle, is_running=True)

    async def describe(self) -> api.ScheduleDescription | None:
        try:
            return await self._schedule.describe()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return None

    async def stop(self) -> bool:
        await asyncio.to_thread(clone.record, self._handle, is_running=False)
        try:
            await self._schedule.delete()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return False
        return True

    async def workers(self) -> dict[str, datetime]:
        """The workers that Temporal has seen in the past few minutes, and when it last saw each."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=planning_queue(self.name)),
            task_queue_types=[_ACTIVITIES],
            report_pollers=True,
            # Deprecated, but the default mode reports only one of the queue's partitions.
            api_mode=DescribeTaskQueueMode.DESCRIBE_TASK_QUEUE_MODE_ENHANCED,
        )
        describe = self.client.workflow_service.describe_task_queue
        pollers: Sequence[PollerInfo] | None = None
        try:
            if _UNVERSIONED in (versions := (await describe(request)).versions_info):
                pollers = versions[_UNVERSIONED].types_info[_ACTIVITIES].pollers
        except RPCError as error:
            if error.status not in (RPCStatusCode.INVALID_ARGUMENT, RPCStatusCode.UNIMPLEMENTED):
                raise
        if pollers is None:  # the server no longer has that mode
            plain = DescribeTaskQueueRequest(
                namespace=request.namespace,
                task_queue=request.task_queue,
                task_queue_type=_ACTIVITIES,
            )
            pollers = (await describe(plain)).pollers
        return {
            poller.identity: datetime.fromtimestamp(poller.last_access_time.seconds).astimezone()
            for poller in pollers
        }

    async def slots(self) -> int:
        """How many items the workers can build at once. Each worker's identity has its number."""
        return sum(int(n) for name in await self.workers() for n in _SLOTS.findall(name))


def identity(slots: int) -> str:
    return f"{os.getpid()}@{socket.gethostname()} -j {slots}"


@asynccontextmanager
async def connected(handle: Handle) -> AsyncIterator[Fleet]:
    """Connect as Temporal's tools do, using the `TEMPORAL_*` variables and `temporal.toml`."""
    name, address = clone.name(handle), "the configured address"
    try:
        options = ClientConfig.load_client_connect_config(os.environ.get("TEMPORAL_PROFILE"))
        address = options.setdefault("target_host", _DEFAULT_ADDRESS)
        client = await api.Client.connect(**options)
    except (RuntimeError, ValueError) as error:
        causes = re.findall(r'message: "([^"]+)"', str(error)) or [str(error)]
        raise MachineError(
            f"cannot connect to Temporal at {address}: {one_line(causes[-1], 200)}; "
            "set TEMPORAL_ADDRESS, or try it with `temporal server start-dev`"
        ) from None
    try:
        yield Fleet(client, name, handle)
    except RPCError as error:
        raise MachineError(
            f"Temporal at {address} says: {error.message}; check the TEMPORAL_* variables"
        ) from None


def _spec(when: Expression | timedelta) -> api.ScheduleSpec:
    if isinstance(when, timedelta):
        return api.ScheduleSpec(intervals=[api.ScheduleIntervalSpec(when)])
    minute, hour, day, month, weekday = ([*map(api.ScheduleRange, field)] for field in when.fields)
    any_day, any_weekday = [api.ScheduleRange(1, 31)], [api.ScheduleRange(0, 6)]
    # Temporal ANDs the day and the weekday within a calendar, and ORs its calendars.
    days = [(day, any_weekday), (any_day, weekday)] if when.either_day else [(day, weekday)]
    calendars = [
        api.ScheduleCalendarSpec(
            minute=minute, hour=hour, month=month, day_of_month=day, day_of_week=weekday
        )
        for day, weekday in days
    ]
    return api.ScheduleSpec(calendars=calendars)
