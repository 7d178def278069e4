import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import click

from sprint.api import Sprint
from sprint.cli import output
from sprint.cli.commands import list as list_command
from sprint.cli.commands import report
from sprint.cli.commands.run import run_sprint
from sprint.report import findings, history
from sprint.settings.schema import AGENT_KINDS
from sprint.setup import initialise
from sprint.store.project import Project
from sprint.system import files
from sprint.system.git import Git

_GIT_SETTINGS = {
    "user.name": "sprint demo",
    "user.email": "demo@example.invalid",
    "commit.gpgSign": "false",
    "core.hooksPath": os.devnull,
}


@click.command("demo")
@click.option("--agent", type=click.Choice(AGENT_KINDS), help="Use this real agent, at your cost.")
@click.option("--keep", is_flag=True, help="Keep the repository, to look around in.")
def command(agent: str | None, keep: bool) -> int:
    """Watch a whole sprint in a temporary repository."""
    folder = Path(tempfile.mkdtemp(prefix="sprint-demo-")).resolve()
    try:
        project = _example_project(folder, agent)
        who = agent or "a scripted stand-in, not a model: it copies in prepared code"
        output.say(f"The runner, git and the tests are real.\nThe agent is {who}.")
        _heading("sprint list")
        list_command.show(Sprint(project).items())
        _heading("sprint run")
        exit_code = run_sprint(project, None, wait=False)
        _heading("sprint report")
        past = history.load(project.root, ())
        report.show(past, findings.find(past))
        output.say(
            f"\nKept in {project.root}"
            if keep
            else "\nNext, in your own repository: sprint init backlog.md"
        )
        return exit_code
    finally:
        if not keep:
            shutil.rmtree(folder)


def _heading(command_line: str) -> None:
    output.say(output.styled(f"\n$ {command_line}", "bold"))


def _example_project(folder: Path, agent: str | None) -> Project:
    examples, root = files.bundled("examples"), folder / "wordkit"
    shutil.copytree(examples / "project", root, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(examples / "backlog.md", root)
    (root / ".gitignore").write_text("__pycache__/\n")
    git = Git(root)
    git("init", "--quiet", "--initial-branch=main")
    for name, value in _GIT_SETTINGS.items():
        git("config", name, value)
    git("add", "--all")
    git("commit", "--quiet", "--message=Start wordkit")
    project = Project.find(root)
    project.pool = folder / "worktrees"
    script = shlex.join([sys.executable, str(examples / "scripted_agent.py")])
    builder = (
        {"agent": agent}
        if agent
        else {"agent": "scripted", "agents": {"scripted": {"command": script}}}
    )
    verify = f"{shlex.quote(sys.executable)} -m unittest"
    initialise.set_up(project, None, {"verify": verify, **builder})
    return project
