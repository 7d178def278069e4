import click

from sprint.api import Sprint


@click.command("pause")
def command() -> None:
    """Start no more firings until `sprint resume`."""
    Sprint.open().pause()
    click.echo("Paused. What is running will finish; `sprint resume` continues the sprint.")
