"""The workflow that each tick of the Temporal Schedule starts. It only hands out items."""

import asyncio
from dataclasses import dataclass, field
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

LOOK, BUILD = "look", "build"

_NEXT_LOOK = timedelta(seconds=30)  # for new workers and new items
_LONGEST_FIRING = timedelta(days=7)  # its own time-outs end it long before
_RETRIES = RetryPolicy(maximum_attempts=10, maximum_interval=timedelta(seconds=10))


@dataclass
class Outlook:
    state: str
    ready: list[str] = field(default_factory=list)  # item IDs, from the top
    slots: int = 0  # no more are handed out at once, since Temporal's queue keeps no order


def look_queue(name: str) -> str:
    """A queue of its own, so that a look never waits for a free worker."""
    return f"{name}-look"


@workflow.defn(name="sprint")
class Sprint:
    @workflow.run
    async def run(self, heartbeat: float) -> str:
        """Goes on while any item is ready. Returns the state that it left the sprint in."""
        patience = timedelta(seconds=heartbeat)
        building: dict[str, asyncio.Task[bool]] = {}
        resting: set[str] = set()  # no worker could start them; the next tick tries again
        while True:
            outlook = await self._look(patience)
            if not workflow.info().is_continue_as_new_suggested():
                new = [item for item in outlook.ready if item not in {*building, *resting}]
                for item in new[: max(outlook.slots - len(building), 0)]:
                    building[item] = asyncio.create_task(self._build(item, patience))
            elif not building:
                workflow.continue_as_new(heartbeat)
            if not building:
                return outlook.state
            try:
                await workflow.wait_condition(
                    lambda: any(task.done() for task in building.values()), timeout=_NEXT_LOOK
                )
            except TimeoutError:
                workflow.logger.debug("no firing has ended yet; looking for new items and workers")
            for item in [item for item, task in building.items() if task.done()]:
                if not building.pop(item).result():
                    resting.add(item)

    async def _look(self, patience: timedelta) -> Outlook:
        outlook: Outlook = await workflow.execute_activity(
            LOOK,
            result_type=Outlook,
            task_queue=look_queue(workflow.info().task_queue),
            start_to_close_timeout=_LONGEST_FIRING,
            heartbeat_timeout=patience,
            retry_policy=_RETRIES,
        )
        return outlook

    async def _build(self, item: str, patience: timedelta) -> bool:
        try:
            fired: bool = await workflow.execute_activity(
                BUILD,
                item,
                start_to_close_timeout=_LONGEST_FIRING,
                heartbeat_timeout=patience,
                retry_policy=_RETRIES,
            )
        except ActivityError:
            return False
        return fired
