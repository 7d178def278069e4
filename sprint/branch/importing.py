"""`sprint import`: adding another tool's tasks to the backlog, each only once."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sprint.backlog import drafts, imports
from sprint.backlog.drafts import Draft
from sprint.backlog.model import MAX_BYTES, Item
from sprint.branch import add_items, landing_log
from sprint.branch.view import View, read_view_of_any_size
from sprint.remote.forge import forge_for
from sprint.remote.sharing import synced
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import SprintError
from sprint.system.text import digest, one_line


class Imported(NamedTuple):
    added: list[Item]
    known: int  # how many the backlog had already
    warnings: list[str]


def from_file(sprint: StoredSprint, file: Path, tag: str = "") -> Imported:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        advice = "name a prd.json or a tasks.json, or `github`"
        raise SprintError(f"{file}: {error.strerror}; {advice}") from None
    found = imports.from_file(data, str(file), tag)
    added = _add(sprint, found.drafts, str(file), f"Imported: {one_line(file.name)}", found.about)
    return added._replace(warnings=[*found.warnings, *added.warnings])


def from_forge(sprint: StoredSprint, labels: tuple[str, ...], repository: str) -> Imported:
    forge = forge_for(sprint)
    found = forge.open_issues(labels, repository)
    return _add(sprint, found, forge.name, f"Imported: {forge.name} issues", "")


def _add(
    sprint: StoredSprint, found: list[Draft], origin: str, heading: str, about: str
) -> Imported:
    with synced(sprint):
        view = read_view_of_any_size(sprint)
        landing_log.catch_up(sprint, view.branch.tip)
        items = _items_by_line(view)
        known = _known(sprint, items, found)
        new = [
            replace(draft, needs=[*filter(None, (known.get(name, name) for name in draft.needs))])
            for draft in found
            if draft.name not in known
        ]
        warnings = [*_differences(items, found)]
        if not new:
            return Imported([], len(known), warnings)
        markdown = drafts.as_markdown(new, view.backlog.items, origin)
        add_items.parse_section(markdown, origin)  # a cycle is then reported as the file's
        for draft in new:
            if not "".join([draft.description, *draft.details]).strip():
                raise SprintError(f"{origin}: {draft.title} has no title or text; give it one")
        preface = "\n".join([*drafts.quoted(about), "", ""]) if about.strip() else ""
        added = add_items.add_section(sprint, heading, preface + markdown)
        return Imported(added, len(known), warnings)


def _differences(items: dict[str, Item], found: list[Draft]) -> Iterator[str]:
    """A file that was written anew may use an ID again, or have split a task that is an item."""
    for draft in found:
        if (item := items.get(draft.source_line)) and not item.title.endswith(draft.after_name):
            yield (
                f"{one_line(draft.title, 80)!r} is taken to be {one_line(item.title, 80)!r}, which "
                "has its ID; if it is other work, delete that item's `imported from` line and "
                "import again"
            )
    wholes = (Draft("", source=d.part_of) for d in found if d.source_line not in items)
    for line in dict.fromkeys(whole.source_line for whole in wholes):
        if (item := items.get(line)) and item.unfinished:
            yield f"{item.name} now has subtasks, which are items too; delete one or the other"


def _items_by_line(view: View) -> dict[str, Item]:
    return {
        line.strip().removeprefix("- "): item
        for item in view.backlog.items
        for line in (item.title, *item.source.splitlines())
    }


def _known(sprint: StoredSprint, items: dict[str, Item], found: list[Draft]) -> dict[str, str]:
    """For each draft that was imported before, its item's name. Empty if that is gone."""
    landed = sprint.state.landings()
    known = {draft.name: "" for draft in found if digest(draft.title) in landed}
    for draft in found:
        if item := items.get(draft.source_line) or items.get(draft.title):
            known[draft.name] = item.name
    return known
