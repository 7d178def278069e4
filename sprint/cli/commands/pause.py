import click

from sprint.api import schedule
from sprint.api.handle import open_here


@click.command("pause")
def command() -> None:
    """Start no more firings until `sprint resume`."""
    schedule.pause(open_here(or_personal=True, sync=False))
    click.echo("Paused. What is running will finish; `sprint resume` continues the sprint.")
