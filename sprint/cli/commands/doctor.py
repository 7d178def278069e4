"""`doctor`, `clean` and `completion`: looking after the installation."""

import click
from click.shell_completion import get_completion_class

from sprint.api import doctor
from sprint.api.handle import Handle, open_here, refuse_inside_firing
from sprint.cli import output
from sprint.cli.common import json_option, print_json
from sprint.results import Check
from sprint.system.text import count


@click.command("doctor")
@click.option("--here", is_flag=True, help="Only the quick checks of this environment.")
@click.option("--canary", is_flag=True, help="Make one real trip through the scheduler.")
@json_option
def command(here: bool, canary: bool, as_json: bool) -> int:
    """Check what the night depends on, and which login pays."""
    if canary:
        refuse_inside_firing()
    handle = open_here(or_personal=True)
    checks = doctor.examine(handle, output.working, here=here, canary=canary)
    if as_json:
        print_json(checks=checks)
    else:
        show(handle, checks)
    return int(any(check.status == "problem" for check in checks))


@click.command("clean")
def clean() -> None:
    """Remove idle workspaces, and entries that can never fire.

    Logs and kept work stay.
    """
    removed = doctor.remove_workspaces(open_here(or_personal=True))
    output.say(f"Removed {count(removed, 'workspace')}.")
    for scheduler, entry, gone in doctor.remove_dead_entries():
        output.say(f"Removed the {scheduler} entry {entry}, since {gone} is gone.")


def show(handle: Handle, checks: list[Check]) -> None:
    output.table((output.state(x.status), x.subject, handle.spelt(x.text)) for x in checks)


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the tab-completion script for a shell.

    For bash, add this to ~/.bashrc: eval "$(sprint completion bash)"
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(context.find_root().command, {}, "sprint", "_SPRINT_COMPLETE").source())
