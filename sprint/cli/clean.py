import click

from sprint.cli.common import open_project
from sprint.firing.prune import remove_worktrees
from sprint.text import count


@click.command("clean")
def command() -> None:
    """Remove the idle worktrees. Logs and kept work stay."""
    click.echo(f"Removed {count(remove_worktrees(open_project(), spare=set()), 'worktree')}.")
