import click

from sprint.api import Sprint
from sprint.cli.common import find_project


@click.command("pause")
def command() -> None:
    """Start no more firings until `sprint resume`."""
    Sprint(find_project(or_personal=True)).pause()
    click.echo("Paused. What is running will finish; `sprint resume` continues the sprint.")
