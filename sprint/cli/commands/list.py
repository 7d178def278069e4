from pathlib import Path

import click

from sprint import results
from sprint.backlog.model import ItemState, Rules
from sprint.branch.view import View, read_file, read_view
from sprint.cli import output
from sprint.cli.common import json_option, open_project, print_json
from sprint.report import listing
from sprint.store.project import Project
from sprint.system.errors import SprintError
from sprint.system.git import literal
from sprint.system.text import one_line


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
    show([item for item in items if show_done or item.state != ItemState.DONE])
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


def show(items: list[results.Item]) -> None:
    rows = [(str(item.line), output.state(item.state), _describe(item)) for item in items]
    if rows:
        output.table(rows, ("line", "state", "item"))


def _project_of(file: Path) -> Project | None:
    """The current project, if this file is its backlog and so must be read with its settings."""
    try:
        project = Project.find(Path.cwd())
        return project if project.has_state and read_view(project).file == file.resolve() else None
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
