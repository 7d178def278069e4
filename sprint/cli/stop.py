import click

from sprint.cli.common import open_project
from sprint.firing import timetable
from sprint.firing.workers import live_claims
from sprint.text import count


@click.command("stop")
def command() -> None:
    """Remove the schedule. What is running finishes."""
    project = open_project()
    click.echo("The schedule is removed." if timetable.stop(project) else "Nothing was scheduled.")
    if live := live_claims(project):
        click.echo(f"{count(len(live), 'firing')} still running will finish; see `sprint status`.")
