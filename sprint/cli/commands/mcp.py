from pathlib import Path

import click

from sprint.system.errors import needing_extra


@click.command("mcp")
def command() -> None:
    """Serve loops, watchers and status to an agent's chat, over MCP.

    It speaks on stdin and stdout. The agent starts it: `claude mcp add sprint -- sprint mcp`.
    """
    with needing_extra("mcp"):
        from sprint.cli.mcp_server import build
    build(Path.cwd()).run()
