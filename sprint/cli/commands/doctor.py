import os

import click
from msgspec.structs import replace

from sprint.branch.view import read_view_if_any, read_view_without_backlog
from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.doctor import checks as basics
from sprint.doctor import jobs, schedules, trials
from sprint.doctor.checks import Check
from sprint.planning.actions import refuse_inside_firing
from sprint.store.project import Project
from sprint.system.errors import SprintError
from sprint.triggers import scheduler_sync
from sprint.workspace import environment


@click.command("doctor")
@click.option("--here", is_flag=True, help="Only the quick checks of this environment.")
@click.option("--canary", is_flag=True, help="Make one real trip through the scheduler.")
@json_option
def command(here: bool, canary: bool, as_json: bool) -> int:
    """Check what the night depends on, and which login pays."""
    if canary:
        refuse_inside_firing()
    project = open_project(or_personal=True)
    try:
        view, checks = read_view_if_any(project), []
    except SprintError as error:
        view, checks = read_view_without_backlog(project), [Check("backlog", "problem", str(error))]
    checks += basics.checks_here(project, view)
    if not here:
        checks += _under_scheduler(project, checks)
        with output.working("Running the gate on the branch as it is"):
            checks += [] if project.is_personal else trials.baseline(project, view)
        checks += jobs.checks(project, view)
        checks += schedules.checks(project)
    if canary and (trouble := scheduler_sync.scheduler(project).trouble()):
        checks.append(Check("canary", "problem", trouble))
    elif canary:
        with output.working("Waiting for the scheduler's next minute"):
            checks.append(trials.canary(project))
    if as_json:
        print_json(checks=checks)
    else:
        show(checks)
    return int(any(check.status == "problem" for check in checks))


def show(checks: list[Check]) -> None:
    output.table((output.state(check.status), check.subject, check.text) for check in checks)


def _under_scheduler(project: Project, here: list[Check]) -> list[Check]:
    """What differs there, and always who pays. It is no problem until there is a schedule."""
    is_scheduled = bool(scheduler_sync.expressions(project))
    shell = environment.carried(os.environ, project.home)
    return [
        replace(
            check,
            text=f"when scheduled: {check.text}",
            status="warning" if check.status == "problem" and not is_scheduled else check.status,
        )
        for check in basics.rehearse(
            project, project.state.scheduling.get().env if is_scheduled else shell
        )
        if check not in here or check.subject == "login"
    ]
