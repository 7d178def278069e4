import os
from pathlib import Path

import click

from sprint.backlog import drafts
from sprint.branch import add_items
from sprint.cli import output
from sprint.cli.commands.list import show_added
from sprint.cli.common import INTERRUPTED, at_terminal, open_project
from sprint.cli.progress import Progress
from sprint.cli.signals import release_signals
from sprint.planning.actions import refuse_inside_firing
from sprint.planning.plan import Idle
from sprint.store.project import Project
from sprint.store.records import Outcome
from sprint.system.errors import BacklogError, MachineError, SprintError
from sprint.system.text import one_line, printable
from sprint.tasks.planner import Goal, proposal_file
from sprint.triggers.fire import fire_planner

_MAX_GOAL = 200_000
_ANSWERS = click.Choice(["yes", "y", "edit", "e", "no", "n"], case_sensitive=False)


@click.command("plan")
@click.argument("words", metavar="GOAL", nargs=-1)
@click.option("--from", "file", type=click.Path(path_type=Path), help="A file that has the goal.")
@click.option("--yes", "-y", is_flag=True, help="Add the items without asking.")
def command(words: tuple[str, ...], file: Path | None, yes: bool) -> int:
    """Have the agent turn a goal into backlog items.

    It reads the repository and changes nothing. You accept, edit or refuse its items.
    """
    refuse_inside_firing()
    goal, project = _goal(printable(" ".join(words)).strip(), file), open_project()
    with Progress() as progress:
        record = fire_planner(project, progress.with_housekeeping(project), goal)
    release_signals()
    if isinstance(record, Idle):
        raise MachineError(f"nothing was planned: {record.reason}")
    if not record.outcome.is_success:
        output.say(f"Nothing was added. `sprint log {record.id}` shows what the agent did.")
        if record.outcome == Outcome.PARKED:
            output.say("If it asked a question, plan again with your answer in the goal.")
        return INTERRUPTED if progress.controls.closing.is_set() else 1
    saved = proposal_file(project, record.id)
    click.echo(f"\n{saved.read_text('utf-8')}")
    if yes:
        _add(project, goal, saved)
    elif not (at_terminal() and _ask(project, goal, saved)):
        how = "" if at_terminal() else ": without a terminal, only --yes accepts a plan"
        output.say(f"Nothing was added{how}. To use these items, paste them from {saved}")
    return 0


def _goal(text: str, file: Path | None) -> Goal:
    try:
        with (file or Path(os.devnull)).open(encoding="utf-8-sig") as stream:
            document = stream.read(_MAX_GOAL + 1)
    except UnicodeDecodeError:
        raise SprintError(f"{file}: the encoding is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise SprintError(f"{file}: {error.strerror}; name a text file") from None
    if not (text or document.strip()):
        raise SprintError('the goal is empty; give one, as in `sprint plan "Add a guest book"`')
    if len(text) + len(document) > _MAX_GOAL:
        raise SprintError(f"the goal is over {_MAX_GOAL:,} characters; plan it in parts")
    return Goal(text, str(file or ""), document)


def _ask(project: Project, goal: Goal, saved: Path) -> bool:
    """Whether the items were added."""
    output.say("Each `check` is a command that will run on this machine.")
    while True:
        answer = click.prompt("Add these items? (yes, edit, no)", type=_ANSWERS, show_choices=False)
        if answer.startswith("n"):
            return False
        if answer.startswith("e"):
            _edit(saved)
            continue
        try:
            _add(project, goal, saved)
        except BacklogError as error:
            output.warn(str(error))
        else:
            return True


def _edit(saved: Path) -> None:
    try:
        click.edit(filename=str(saved))
    except click.ClickException as error:
        output.warn(f"{error.message}; edit {saved} in another window, or set EDITOR next time")
    else:
        click.echo(f"\n{printable(saved.read_text('utf-8-sig', 'replace'))}")


def _add(project: Project, goal: Goal, saved: Path) -> None:
    """The goal goes above the items, so that each agent's prompt has it."""
    markdown = saved.read_text("utf-8-sig", "replace")
    add_items.parse_section(markdown, str(saved))
    preface = "\n".join(drafts.quoted("\n\n".join(filter(None, (goal.text, goal.document)))))
    heading = f"Plan: {one_line(goal.text or Path(goal.file).name, 60)}"
    show_added(project, add_items.add_section(project, heading, f"{preface}\n\n{markdown}"))
