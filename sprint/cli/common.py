"""Options and guards that several commands share."""

import json
import sys
from pathlib import Path

import click
import msgspec

from sprint.remote import sharing
from sprint.store.project import Project

INTERRUPTED = 130

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def open_project() -> Project:
    sharing.sync_briefly(project := Project.open(Path.cwd()))
    return project


def print_json(**fields: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(fields), indent=2))


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
