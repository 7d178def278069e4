import click
from msgspec.structs import replace

from sprint import doctor
from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.doctor import Check
from sprint.firing import timetable
from sprint.firing.view import View, look
from sprint.project import Project


@click.command("doctor")
@click.option("--here", is_flag=True, help="Check this environment only, not the scheduler's.")
@json_option
def command(here: bool, as_json: bool) -> int:
    """Check what the night depends on, and which login pays."""
    project = open_project()
    view = look(project)
    checks = doctor.checks_here(project, view)
    if not here:
        checks += _under_scheduler(project, view, checks)
        checks += doctor.schedule_checks(project)
    if as_json:
        print_json(checks=checks)
    else:
        show(checks)
    return int(any(check.status == "problem" for check in checks))


def show(checks: list[Check]) -> None:
    output.table((output.state(check.status), check.subject, check.text) for check in checks)


def _under_scheduler(project: Project, view: View, here: list[Check]) -> list[Check]:
    """What differs there, and always who pays. It is no problem until there is a schedule."""
    schedule = project.state.standing().schedule
    env = project.state.standing().env if schedule else timetable.carried_environment(project)
    return [
        replace(
            check,
            text=f"when scheduled: {check.text}",
            status="warning" if check.status == "problem" and not schedule else check.status,
        )
        for check in doctor.rehearse(project, view.settings, env)
        if check not in here or check.subject == "login"
    ]
