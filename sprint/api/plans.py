"""Filling the backlog from an agent's plan or from another tool's tasks."""

from pathlib import Path

from sprint.api.firing import Controls, keeping_house
from sprint.api.handle import Handle
from sprint.backlog import drafts
from sprint.backlog.model import REPLACING
from sprint.branch import add_items, importing
from sprint.branch.documents import Document
from sprint.branch.view import read_view_of_any_size
from sprint.report.listing import item_result
from sprint.results import FiringRecord, Idle, ItemResult
from sprint.system.errors import MachineError
from sprint.system.text import one_line
from sprint.tasks.planner import Goal as Goal
from sprint.tasks.planner import choose_planner, document_at, proposal_file, replaced_file
from sprint.triggers.fire import fire_task


def propose(handle: Handle, controls: Controls, goal: Goal) -> tuple[FiringRecord, Path]:
    """Fire the planner. Returns its firing, and the file that has its items if it succeeded."""
    sprint = handle._sprint
    with keeping_house(handle, controls) as controls:
        result = fire_task(sprint, controls, lambda: choose_planner(sprint, goal))
    if isinstance(result, Idle):
        raise MachineError(f"nothing was planned: {result.reason}")
    return result, proposal_file(sprint.repo, result.id)


def replaced_by(handle: Handle, goal: Goal) -> str:
    """The file of the backlog whose open items a plan for this goal replaces, if any."""
    return replaced_file(handle._sprint.repo, read_view_of_any_size(handle._sprint), goal)


def text_in_backlog(handle: Handle, file: Path) -> str | None:
    """The sprint's own copy of this file, if it is the backlog or one of its plans."""
    document = _document_at(handle, str(file))
    return document.data.decode("utf-8-sig") if document else None


def destination(handle: Handle, goal: Goal) -> str:
    """The file or folder that gets the items for this goal."""
    document, sprint = _document_at(handle, goal.file), handle._sprint
    return document.name if document else sprint.settings(sprint.branch()).backlog


def has_checks(proposal: Path) -> bool:
    return any(item.checks for item in add_items.parse_section(proposal.read_text("utf-8")))


def accept(handle: Handle, goal: Goal, proposal: Path) -> list[ItemResult]:
    """Add the proposed items. The goal goes above them, so that each agent's prompt has it."""
    markdown = proposal.read_text("utf-8-sig", "replace")
    add_items.parse_section(markdown, str(proposal))
    own = _document_at(handle, goal.file)
    said = "\n\n".join(filter(None, (goal.text, "" if own else goal.document)))
    preface = REPLACING if replaced_by(handle, goal) else "\n".join(drafts.quoted(said))
    heading = f"Plan: {one_line(goal.text or Path(goal.file).name, 60)}"
    file = own.name if own else ""
    added = add_items.add_section(handle._sprint, heading, f"{preface}\n\n{markdown}", file)
    return [item_result(item) for item in added]


def import_tasks(
    handle: Handle, source: str, tag: str, labels: tuple[str, ...], repository: str
) -> tuple[list[ItemResult], int, list[str]]:
    """Import from a file or `github`. Returns the new items, how many were known, and warnings."""
    if source == "github":
        imported = importing.from_forge(handle._sprint, labels, repository)
    else:
        imported = importing.from_file(handle._sprint, Path(source), tag)
    return [item_result(item) for item in imported.added], imported.known, imported.warnings


def _document_at(handle: Handle, file: str) -> Document | None:
    return document_at(handle._sprint.repo, read_view_of_any_size(handle._sprint), file)
