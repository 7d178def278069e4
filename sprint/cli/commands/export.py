from typing import Any

import click

from sprint.api import export
from sprint.api.handle import Handle, open_here
from sprint.cli import output
from sprint.cli.common import chosen_expression, schedule_options
from sprint.results import Rendered
from sprint.system.errors import SprintError
from sprint.system.text import one_line, printable

_install_option = click.option(
    "--install", metavar="URL", help="Where pip gets sprint. The default is this copy's source."
)
_secret_option = click.option(
    "--secret", "secrets", metavar="NAME", multiple=True, help="Also pass the secret of this name."
)


@click.group("export")
def command() -> None:
    """Print a schedule for GitHub Actions or Kubernetes.

    It fires the backlog and the loops in sprint.toml from fresh clones, and switches itself off
    when they have all ended. For a named sprint, it fires only that sprint's backlog.
    """


@command.command("github-actions")
@schedule_options
@_install_option
@_secret_option
def workflow(**options: Any) -> None:
    """Print a scheduled workflow. Its times are in UTC."""
    _show(export.workflow(_open(options), export.ExportOptions(**options)))


@command.command("kubernetes")
@schedule_options
@_install_option
@_secret_option
@click.option("--image", metavar="IMAGE", help="Needs git, Python 3.11+ and the agent or npm.")
@click.option("--name", metavar="NAME", help="Names the Secret, and begins each CronJob's name.")
@click.option("--url", metavar="URL", help="What the jobs clone. The default is the remote's.")
@click.option("--time-zone", metavar="ZONE", help="The default is UTC.")
def cron_jobs(**options: Any) -> None:
    """Print CronJobs, with the accounts that let them suspend themselves."""
    _show(export.cron_jobs(_open(options), export.ExportOptions(**options)))


@command.command("over")
@click.option("--backlog", is_flag=True, help="Ask about the backlog.")
@click.option("--since", metavar="TIME", help="Count 7 days without a landing from then.")
@click.option("--loop", "loops", metavar="LOOP", multiple=True, help="Ask about this loop.")
def print_whether_ended(backlog: bool, since: str | None, loops: tuple[str, ...]) -> None:
    """Print yes if all the given parts have ended, or else no. Exported jobs call this."""
    if not (backlog or loops):
        raise SprintError("there is no part to ask about; give --backlog or --loop NAME")
    answers = export.have_ended(open_here(sync=False), loops, since, backlog=backlog)
    for answer in answers:
        click.echo(one_line(answer.reason), err=True)
    click.echo("yes" if all(answer.is_over for answer in answers) else "no")


def _open(options: dict[str, Any]) -> Handle:
    chosen_expression(options["every"], options["cron"])
    return open_here(sync=False)


def _show(rendered: Rendered) -> None:
    click.echo(rendered.text.encode(), nl=False)  # YAML is UTF-8, whatever the locale
    output.warn(*rendered.warnings)
    for step in rendered.steps:
        click.echo(printable(step), err=True)
