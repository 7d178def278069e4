import click

from sprint.api import schedule
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.cli.common import INTERRUPTED, NotForAgents, chosen_expression, schedule_options
from sprint.cli.progress import Display
from sprint.system.text import count


@click.command("serve", cls=NotForAgents)
@schedule_options
def command(every: str | None, cron: str | None) -> int:
    """Run as a foreground scheduler, where there is no other.

    It builds the backlog and fires loops and watchers, and exits when none is left. With an
    interval, given here or to `sprint start`, each scheduled run builds one item. Without one, it
    builds the items one after another. It also runs the other sprints' schedules.
    """
    schedule.refuse_if_disabled()
    handle = open_here(or_personal=True)
    times = chosen_expression(every, cron).text if every or cron else ""

    def on_start(serving: schedule.Serving) -> None:
        if serving.items or serving.has_jobs:
            own = [count(serving.items, "item")] if serving.items or not serving.others else []
            backlogs = ", ".join([*own, *(f"the sprint {name}" for name in serving.others)])
            output.say(f"Serving {backlogs} and {count(serving.loops, 'loop')}. Ctrl-C ends it.")
        if serving.idle:
            output.say(output.state(serving.idle.state, 10), handle.spelt(serving.idle.reason))
        progress.follow_inbox(handle)

    with Display(handle) as progress:
        served = schedule.serve(handle, progress.controls, times, on_start)
    if served.needs_sync:
        output.warn("some loops or watchers now have no scheduler; run `sprint cron sync`")
    if progress.controls.closing.is_set():
        return INTERRUPTED
    if served.why_over:
        output.say(handle.spelt(served.why_over))
    return int(served.is_unfinished)
