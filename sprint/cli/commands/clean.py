import click

from sprint.cli import output
from sprint.cli.common import open_project
from sprint.doctor.schedules import dead_entries
from sprint.system.text import count
from sprint.workspace.prune import remove_workspaces


@click.command("clean")
def command() -> None:
    """Remove idle workspaces, and entries that can never fire.

    Logs and kept work stay.
    """
    removed = remove_workspaces(open_project(or_personal=True), spare=set())
    output.say(f"Removed {count(removed, 'workspace')}.")
    for scheduler, entry, gone in list(dead_entries()):
        scheduler.change([], [entry.id])
        output.say(f"Removed the {scheduler.name} entry {entry.id}, since {gone} is gone.")
