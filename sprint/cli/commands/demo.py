import shutil
import tempfile
from pathlib import Path

import click

from sprint.api import items, reports, setup
from sprint.cli import output
from sprint.cli.commands import list as list_command
from sprint.cli.commands import report
from sprint.cli.commands.run import run_sprint
from sprint.cli.common import NotForAgents
from sprint.settings.schema import AGENT_KINDS


@click.command("demo", cls=NotForAgents)
@click.option("--agent", type=click.Choice(AGENT_KINDS), help="Use this real agent, at your cost.")
@click.option("--keep", is_flag=True, help="Keep the repository, to look around in.")
def command(agent: str | None, keep: bool) -> int:
    """Watch a whole sprint in a temporary repository."""
    folder = Path(tempfile.mkdtemp(prefix="sprint-demo-")).resolve()
    try:
        handle = setup.set_up_example(folder, agent)
        who = agent or "a scripted stand-in, not a model: it copies in prepared code"
        output.say(f"The runner, git and the tests are real.\nThe agent is {who}.")
        _heading("sprint list")
        list_command.show(items.listed(handle))
        _heading("sprint run")
        exit_code = run_sprint(handle, None, wait=False)
        _heading("sprint report")
        report.show(reports.review(handle))
        next_step = "Next, in your own repository: sprint init backlog.md"
        output.say("\n", f"Kept in {handle.root}" if keep else next_step)
        return exit_code
    finally:
        if not keep:
            shutil.rmtree(folder)


def _heading(command_line: str) -> None:
    output.say(output.styled(f"\n$ {command_line}", "bold"))
