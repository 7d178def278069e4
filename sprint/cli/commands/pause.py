import click

from sprint.cli.common import open_project, require_shared
from sprint.planning import actions


@click.command("pause")
def command() -> None:
    """Start no more firings until `sprint resume`."""
    actions.pause(project := open_project())
    require_shared(project)
    click.echo("Paused. What is running finishes; `sprint resume` goes on.")
