"""`top` and `mcp`, the front ends that need an extra."""

from pathlib import Path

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


@click.command("mcp")
def mcp() -> None:
    """Serve loops, watchers and status to an agent's chat, over MCP.

    It speaks on stdin and stdout. The agent starts it: `claude mcp add sprint -- sprint mcp`.
    """
    with needing_extra("mcp"):
        from sprint.cli.mcp_server import build
    build(Path.cwd()).run()
