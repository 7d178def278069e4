import click

from sprint.api import plans
from sprint.api.handle import open_here
from sprint.cli import output
from sprint.cli.commands.list import show_added
from sprint.cli.common import NotForAgents
from sprint.system.errors import SprintError
from sprint.system.text import count


@click.command("import", cls=NotForAgents)
@click.argument("source")
@click.option("--tag", default="", help="Which list of a tasks.json. The default is `master`.")
@click.option("--label", multiple=True, help="Only the GitHub issues that have this label.")
@click.option("--repo", default="", metavar="OWNER/NAME", help="Another GitHub repository.")
def command(source: str, tag: str, label: tuple[str, ...], repo: str) -> None:
    """Add the tasks of a prd.json, a tasks.json or GitHub.

    SOURCE is Ralph's prd.json, Task Master's tasks.json, or the word `github` for the open issues.
    Importing again adds only what is new.
    """
    is_github = source == "github"
    if tag if is_github else label or repo:
        raise SprintError("--tag is for a tasks.json, and --label and --repo are for `github`")
    handle = open_here()
    added, known, warnings = plans.import_tasks(handle, source, tag, label, repo)
    if known:
        output.say(f"{count(known, 'task')} had been imported already.")
    if added:
        show_added(handle, added)
    else:
        output.say(f"Nothing to add: {source} has no new unfinished task.")
    for warning in warnings:
        output.warn(warning)
