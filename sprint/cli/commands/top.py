import click

from sprint.cli.common import at_terminal, open_project
from sprint.planning.actions import refuse_inside_firing
from sprint.system.errors import SprintError, needing_extra


@click.command("top")
def command() -> None:
    """Watch the backlog, the workers and their output, live."""
    refuse_inside_firing()
    with needing_extra("top"):
        from sprint.cli.top_screen import Top
    if not at_terminal():
        raise SprintError("`top` needs a terminal; use `sprint status` or `sprint log -f`")
    Top(open_project()).run()
