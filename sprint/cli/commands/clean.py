import click

from sprint.api import doctor
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.system.text import count


@click.command("clean")
def command() -> None:
    """Remove idle workspaces, and entries that can never fire.

    Logs and kept work stay.
    """
    removed = doctor.remove_workspaces(open_here(or_personal=True))
    output.say(f"Removed {count(removed, 'workspace')}.")
    for scheduler, entry, gone in doctor.remove_dead_entries():
        output.say(f"Removed the {scheduler} entry {entry}, since {gone} is gone.")
