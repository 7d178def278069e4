from collections import Counter

import click

from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.cli.list import tally, with_states
from sprint.clock import moment, span
from sprint.firing import budget
from sprint.firing.plan import Idle, plan
from sprint.firing.view import look
from sprint.firing.workers import live_claims
from sprint.project import Project
from sprint.records import FiringRecord, Schedule
from sprint.schedule import expression
from sprint.text import count


@click.command("status")
@json_option
def command(as_json: bool) -> None:
    """Show where the sprint stands."""
    project = open_project()
    with project.lock():
        view, live = look(project), live_claims(project)
        upcoming, items = plan(project, view, live), with_states(view.backlog, project)
    idle = upcoming if isinstance(upcoming, Idle) else None
    state = idle.state if idle else "running" if live else "ready"
    standing = project.state.standing()
    running = [record for claim in live if (record := project.state.firing(claim.firing))]
    spend = project.state.spend(standing.first_firing)
    unread = sum(not message.read for message in project.state.messages())
    if as_json:
        hold, schedule = idle and idle.hold, standing.schedule
        print_json(
            state=state,
            hold=hold and {"kind": hold.kind, "reason": hold.reason, "until": hold.until},
            branch=view.branch.name,
            items=Counter(state for _, state in items),
            running=[{"id": r.id, "item": r.item, "started": r.started} for r in running],
            schedule=schedule and {"expression": schedule.expression, "until": schedule.until},
            spend=spend,
            unread=unread,
        )
        return
    headline = upcoming.reason if isinstance(upcoming, Idle) else f"next is {upcoming.task.name}"
    rows: list[tuple[output.Cell, str]] = (
        [] if state == "running" else [(output.state(state), headline)]
    )
    rows += [(output.state("running"), _running(project, record)) for record in running]
    rows.append(("backlog", f"{view.settings.backlog} on {view.branch.name}: {tally(items)}"))
    rows.append(("schedule", _schedule(project, standing.schedule)))
    if spend.firings or spend.usd:
        rows.append(("cost", f"{budget.describe(spend)} in {count(spend.firings, 'firing')}"))
    if unread:
        rows.append(("inbox", f"{unread} unread; `sprint inbox` shows them"))
    output.table(rows)


def _running(project: Project, record: FiringRecord) -> str:
    age = span((project.clock() - record.started).total_seconds())
    return f"#{record.id} {record.item}, for {age}"


def _schedule(project: Project, schedule: Schedule | None) -> str:
    if not schedule:
        return "none; `sprint start` makes one"
    upcoming = next(expression.parse(schedule.expression).after(project.clock()))
    until = f", until {moment(schedule.until)}" if schedule.until else ""
    return f"{schedule.expression}, next at {moment(upcoming)}{until}"
