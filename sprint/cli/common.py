"""Options and guards that several commands share."""

import json
import sys
from pathlib import Path

import click
import msgspec

from sprint.remote import sharing
from sprint.setup import projects
from sprint.store import known_projects
from sprint.store.project import Project

INTERRUPTED = 130

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def open_project(*, or_personal: bool = False) -> Project:
    sharing.sync_briefly(project := find_project(or_personal=or_personal))
    return project


def find_project(*, or_personal: bool) -> Project:
    """Without asking its remote. Commands about jobs use the personal home outside a repository."""
    project = (projects.open_or_personal if or_personal else Project.open)(Path.cwd())
    known_projects.remember(project.home)
    return project


def print_json(**fields: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(fields), indent=2))


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
