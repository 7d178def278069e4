import click

from sprint.api.handle import open_here
from sprint.cli.common import NotForAgents, at_terminal
from sprint.system.errors import SprintError, needing_extra


@click.command("top", cls=NotForAgents)
def command() -> None:
    """Watch the backlog, the workers and their output, live."""
    with needing_extra("top"):
        from sprint.cli.top_screen import Top
    if not at_terminal():
        raise SprintError("`top` needs a terminal; use `sprint status` or `sprint log -f`")
    Top(open_here()).run()
