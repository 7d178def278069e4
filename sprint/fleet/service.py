"""The sprint's Schedule on a Temporal server."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

from temporalio import client as api
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError, RPCStatusCode

from sprint.errors import MachineError, SprintError
from sprint.fleet.workflow import look_queue
from sprint.project import Project
from sprint.schedule.expression import Expression
from sprint.text import one_line

_DEFAULT_ADDRESS = "localhost:7233"
_CATCH_UP = timedelta(minutes=1)


class Fleet:
    """One name serves for the Schedule, its workflows and their task queue."""

    def __init__(self, client: api.Client, name: str) -> None:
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

    async def describe(self) -> api.ScheduleDescription | None:
        try:
            return await self._schedule.describe()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return None

    async def stop(self) -> bool:
        try:
            await self._schedule.delete()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return False
        return True

    async def workers(self) -> dict[str, datetime]:
        """When Temporal last heard from each, in the past few minutes."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=look_queue(self.name)),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        pollers = (await self.client.workflow_service.describe_task_queue(request)).pollers
        return {
            poller.identity: datetime.fromtimestamp(poller.last_access_time.seconds).astimezone()
            for poller in pollers
        }


@asynccontextmanager
async def connected(project: Project) -> AsyncIterator[Fleet]:
    """By Temporal's own conventions: the `TEMPORAL_*` variables and its `temporal.toml`."""
    name = _name(project)
    try:
        options = ClientConfig.load_client_connect_config(os.environ.get("TEMPORAL_PROFILE"))
        address = options.setdefault("target_host", _DEFAULT_ADDRESS)
        client = await api.Client.connect(**options)
    except (RuntimeError, ValueError) as error:
        raise MachineError(
            f"cannot connect to Temporal: {one_line(str(error), 200)}; set TEMPORAL_ADDRESS, "
            "or try it with `temporal server start-dev`"
        ) from None
    try:
        yield Fleet(client, name)
    except RPCError as error:
        raise MachineError(
            f"Temporal at {address} says: {error.message}; check the TEMPORAL_* variables"
        ) from None


def _name(project: Project) -> str:
    standing = project.state.standing()
    if not standing.remote:
        raise SprintError("a fleet shares a git remote; run `sprint init --remote origin` first")
    if not standing.shared_name:
        raise MachineError(standing.unreachable)
    return f"sprint-{standing.shared_name}"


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
