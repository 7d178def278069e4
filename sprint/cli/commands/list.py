from collections.abc import Iterable
from pathlib import Path

import click

from sprint import results
from sprint.backlog.model import Item, ItemState, Rules
from sprint.branch.view import View, read_file, read_view
from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.report import listing
from sprint.store.project import Project
from sprint.system.errors import SprintError
from sprint.system.files import expand_home
from sprint.system.git import literal
from sprint.system.text import count, one_line


@click.command("list")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--all", "show_done", is_flag=True, help="Show done items too.")
@json_option
def command(file: Path | None, show_done: bool, as_json: bool) -> None:
    """Show how a backlog is read. With FILE it needs no repository."""
    project = _project_of(file) if file else open_project()
    view = read_view(project) if project else None
    backlog = view.backlog if view else read_file(file or Path(), Rules())
    items = listing.items(backlog, project)
    if as_json:
        print_json(items=items, warnings=backlog.warnings)
        return
    show([item for item in items if show_done or item.state != ItemState.DONE], items)
    output.say(listing.tally(listing.count_states(items)))
    for warning in warnings_of(project, view) if project and view else backlog.warnings:
        output.warn(warning)


def warnings_of(project: Project, view: View) -> list[str]:
    other_branch = (
        f"the sprint reads and lands on {view.branch.name}, which is not checked out here"
    )
    if view.branch.remote:
        return view.backlog.warnings + _unpushed(project, view)
    return view.backlog.warnings + [other_branch] * (view.branch.checkout != project.root)


def _unpushed(project: Project, view: View) -> list[str]:
    base = project.git.run("merge-base", "HEAD", view.branch.tip).text
    if base and project.git.run("diff", "--quiet", base, "--", literal(view.path)).status:
        return [f"the sprint reads {view.branch.label}; push your edits to {view.path}"]
    return []


def show(items: list[results.Item], among: Iterable[results.Item] = ()) -> None:
    """If these items, or those that they are among, have several files, each names its own."""
    has_files = len({item.file for item in (*items, *among)}) > 1
    places = (f"{Path(i.file).name}:{i.line}" if has_files else str(i.line) for i in items)
    rows = [(p, output.state(i.state), _describe(i)) for p, i in zip(places, items, strict=True)]
    if rows:
        output.table(rows, ("line", "state", "item"))


def show_added(project: Project, added: list[Item]) -> None:
    show([listing.item_result(item) for item in added])
    output.say(f"Added {count(len(added), 'item')} to {added[0].file}." if added else "")
    say_how_to_build(project)


def say_how_to_build(project: Project) -> None:
    if not project.state.scheduling.get().schedule:
        output.say("`sprint run` builds now, and `sprint start` while you are away.")


def _project_of(file: Path) -> Project | None:
    """The current project, if this file is its backlog and so must be read with its settings."""
    try:
        project = Project.find(Path.cwd())
        if not project.has_state:
            return None
        view = read_view(project)
        place = (view.branch.checkout or project.home) / expand_home(view.settings.backlog)
        return project if view.document.file and place.resolve() == file.resolve() else None
    except SprintError:
        return None


def _describe(item: results.Item) -> output.Cell:
    text = output.styled(item.name)
    if item.description:
        text.append(
            output.styled(f" — {one_line(item.description, max(20, 58 - len(item.name)))}", "dim")
        )
    if item.reason:
        text.append(
            output.styled(
                f"  [{item.reason}]", "yellow" if item.state == ItemState.PARKED else "dim"
            )
        )
    return text
