"""Options and guards that several commands share."""

import json
import os
import sys
from pathlib import Path

import click
import msgspec

from sprint.remote import sharing
from sprint.store.project import Project
from sprint.system import files
from sprint.system.errors import MachineError, SprintError

INTERRUPTED = 130

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def open_project() -> Project:
    sharing.glance(project := Project.open(Path.cwd()))
    return project


def require_shared(project: Project) -> None:
    """After a change that other clones must hear of."""
    if trouble := project.state.standing().unreachable:
        raise MachineError(f"so far this holds only here: {trouble}; the next command sends it")


def print_json(**fields: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(fields), indent=2))


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def refuse_inside_firing() -> None:
    """Some agents start their tools with a cleared environment, so the place counts too."""
    firing = os.environ.get("SPRINT_FIRING", "")
    if firing or Path.cwd().is_relative_to(files.user_state() / "worktrees"):
        raise SprintError(
            f"refused inside {f'firing {firing}' if firing else 'a firing'}: an agent may not "
            "fire or schedule; propose further work under `followups` in its outcome file"
        )
