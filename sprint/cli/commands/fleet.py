import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

import click

from sprint.api import fleet as clone
from sprint.api import status
from sprint.api.firing import keeping_house
from sprint.api.handle import Handle, open_here
from sprint.cli import output
from sprint.cli.commands.status import overview
from sprint.cli.common import (
    NotForAgents,
    chosen_expression,
    json_option,
    print_json,
    schedule_options,
)
from sprint.cli.progress import Display
from sprint.settings.schema import MAX_WORKERS
from sprint.system.clock import format_time, seconds
from sprint.system.errors import needing_extra
from sprint.system.text import count

if TYPE_CHECKING:
    from sprint.fleet.service import Fleet

Result = TypeVar("Result")


@click.group("fleet")
def command() -> None:
    """Put many machines on one backlog, through Temporal.

    Each machine needs a clone set up with `sprint init --remote`. The server is found as Temporal's
    own tools find it: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY, TEMPORAL_TLS_*.
    """


@command.command("start", cls=NotForAgents)
@schedule_options
@click.option("--heartbeat", default="30s", help="A worker that is silent this long is dead.")
def start(every: str | None, cron: str | None, heartbeat: str) -> None:
    """Create the Schedule, which lasts until ALL CLEAR.

    Each scheduled run builds all ready items. The default is every minute; --cron is in UTC.
    """
    handle = open_here()
    clone.workers(handle)  # fails now if the backlog is broken
    when = chosen_expression(every, cron) if cron else timedelta(0, max(seconds(every or "1m"), 1))
    heartbeat_timeout = max(seconds(heartbeat), 1)

    async def create(fleet: "Fleet") -> None:
        await fleet.start(when, heartbeat_timeout)
        output.say(f"Schedule {fleet.name} has begun, and deletes itself at ALL CLEAR.")
        if not await fleet.workers():
            chosen = f"-s {handle.name} " if handle.name else ""
            command = f"sprint {chosen}fleet worker"
            output.say(f"No worker is running yet; run `{command}` in each clone.")

    _with_fleet(handle, create)


@command.command("worker", cls=NotForAgents)
@click.option("-j", "--jobs", type=click.IntRange(1, MAX_WORKERS), help="Items to build at once.")
def worker(jobs: int | None) -> None:
    """Build the items that Temporal hands to this clone."""
    handle = open_here()
    slots = jobs or clone.workers(handle)

    async def serve(fleet: "Fleet") -> None:
        from sprint.fleet.worker import work

        output.say(f"Working for {fleet.name}, {count(slots, 'item')} at a time. Ctrl-C ends it.")
        await work(fleet, handle, controls, slots)

    with Display(handle) as progress, keeping_house(handle, progress.controls) as controls:
        progress.follow_inbox(handle)
        _with_fleet(handle, serve)


@command.command("status")
@json_option
def show_status(as_json: bool) -> None:
    """Show the Schedule, the workers and what they are building."""
    handle = open_here()

    async def show(fleet: "Fleet") -> None:
        described, workers = await fleet.describe(), await fleet.workers()
        upcoming = next(iter(described.info.next_action_times), None) if described else None
        now = status.check(handle)
        if as_json:
            schedule = described and {"id": fleet.name, "next": upcoming}
            print_json(now, schedule=schedule, workers=sorted(workers))
            return
        plan = f"{fleet.name}, next at {format_time(upcoming)}" if upcoming else "none"
        rows = [row for row in overview(now) if row[0] not in ("next", "finish")]
        rows.append(("schedule", plan))
        for name, time in workers.items():
            rows.append(("worker", f"{name}, last seen at {format_time(time)}"))
        rows += [(output.state("running"), f"#{r.id} {r.item}  {r.action}") for r in now.running]
        output.table(rows)

    _with_fleet(handle, show)


@command.command("stop", cls=NotForAgents)
def stop() -> None:
    """Delete the Schedule. Running firings will finish."""
    was_there = _with_fleet(open_here(), lambda fleet: fleet.stop())
    output.say("The Schedule is deleted." if was_there else "There was no Schedule.")


def _with_fleet(handle: Handle, action: Callable[["Fleet"], Awaitable[Result]]) -> Result:
    with needing_extra("fleet"):
        from sprint.fleet.service import connected

    async def run() -> Result:
        async with connected(handle) as fleet:
            return await action(fleet)

    return asyncio.run(run())
