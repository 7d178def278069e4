"""The workflow that each run of the Temporal Schedule starts. It only hands out items."""

import asyncio
from dataclasses import dataclass, field  # noqa: TID251  Temporal encodes these, but no Struct
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

PLAN, BUILD = "look", "build"  # activity names, which Temporal stores in its histories

_REPLAN_INTERVAL = timedelta(seconds=30)  # for new workers and new items
_LONGEST_FIRING = timedelta(days=7)  # a firing's own time-outs end it much sooner
_RETRIES = RetryPolicy(maximum_attempts=10, maximum_interval=timedelta(seconds=10))


@dataclass
class ReadyItems:
    state: str
    ready: list[str] = field(default_factory=list)  # item IDs, from the top
    slots: int = 0  # no more are handed out at once, since Temporal's queue keeps no order


def planning_queue(name: str) -> str:
    """Planning has its own task queue, so that it never waits for a free worker."""
    return f"{name}-look"


@workflow.defn(name="sprint")
class SprintWorkflow:
    @workflow.run
    async def run(self, heartbeat: float) -> str:
        """Hand out items while any is ready. Returns the sprint's final state."""
        timeout = timedelta(seconds=heartbeat)
        building: dict[str, asyncio.Task[bool]] = {}
        deferred: set[str] = set()  # no worker could start them; the next run tries again
        while True:
            plan = await self._plan(timeout)
            if not workflow.info().is_continue_as_new_suggested():
                new = [item for item in plan.ready if item not in {*building, *deferred}]
                for item in new[: max(plan.slots - len(building), 0)]:
                    building[item] = asyncio.create_task(self._build(item, timeout))
            elif not building:
                workflow.continue_as_new(heartbeat)
            if not building:
                return plan.state
            try:
                await workflow.wait_condition(
                    lambda: any(task.done() for task in building.values()), timeout=_REPLAN_INTERVAL
                )
            except TimeoutError:
                workflow.logger.debug("no firing has ended yet; looking for new items and workers")
            for item in [item for item, task in building.items() if task.done()]:
                if not building.pop(item).result():
                    deferred.add(item)

    async def _plan(self, timeout: timedelta) -> ReadyItems:
        plan: ReadyItems = await workflow.execute_activity(
            PLAN,
            result_type=ReadyItems,
            task_queue=planning_queue(workflow.info().task_queue),
            start_to_close_timeout=_LONGEST_FIRING,
            heartbeat_timeout=timeout,
            retry_policy=_RETRIES,
        )
        return plan

    async def _build(self, item: str, timeout: timedelta) -> bool:
        try:
            fired: bool = await workflow.execute_activity(
                BUILD,
                item,
                start_to_close_timeout=_LONGEST_FIRING,
                heartbeat_timeout=timeout,
                retry_policy=_RETRIES,
            )
        except ActivityError:
            return False
        return fired
