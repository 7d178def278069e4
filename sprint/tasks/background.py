"""What a prompt says beyond its own task: the other items, decisions and earlier agents' notes."""

from typing import NamedTuple

from sprint.backlog.model import Item, ItemState
from sprint.backlog.outline import outline
from sprint.branch.documents import Document
from sprint.branch.view import View
from sprint.planning.all_clear import first_firing_of_next
from sprint.planning.notes import Note, NoteKind
from sprint.store.records import FiringRecord
from sprint.store.stored_sprint import StoredSprint
from sprint.system.text import count, one_line

_ITEMS_SHOWN = 15  # of those that have landed, and of those to come
_NOTES_SHOWN = 10  # beside those of the items that it needs
_MAX_NEEDED = 10
_MAX_DECISIONS = 20_000  # characters


class OtherItems(NamedTuple):
    landed: list[str]
    to_come: list[str]


def other_items(view: View, item: Item, earlier: set[str]) -> OtherItems:
    """A line for each of the nearest items, and one that counts the rest."""
    items = [i for i in view.backlog.items if i is not item and i.key.id not in earlier]
    done = [_title(i) for i in items if i.state == ItemState.DONE]
    to_come = [_title(i) for i in items if i.unfinished and i not in item.tests]
    landed = [*_left_out(len(done) - _ITEMS_SHOWN, "earlier item"), *done[-_ITEMS_SHOWN:]]
    later = [*to_come[:_ITEMS_SHOWN], *_left_out(len(to_come) - _ITEMS_SHOWN, "later item")]
    return OtherItems(landed, later)


def decisions(said: list[Note]) -> list[str]:
    """A line for each decision, oldest first. If not all fit, the owner's and the newest stay."""
    found = [note for note in said if note.kind == NoteKind.DECISION]
    shown, room = set(), _MAX_DECISIONS
    owners_last = sorted(found, key=lambda note: note.firing is None)
    for note in reversed(owners_last):
        if (size := len(_decision(note)) + 1) <= room:
            shown.add(note.id)
            room -= size
    lines = [_decision(note) for note in found if note.id in shown]
    return [*_left_out(len(found) - len(lines), "older decision"), *lines]


def remarks(said: list[Note]) -> list[str]:
    lines = [f"{note.item}: {note.text}" for note in said if note.kind == NoteKind.REMARK]
    return [*_left_out(len(lines) - _NOTES_SHOWN, "older remark"), *lines[-_NOTES_SHOWN:]]


def with_notes(sprint: StoredSprint, recent: list[Note], needed: list[Note]) -> list[FiringRecord]:
    """The firings that left these notes, oldest first. Each text comes once."""
    latest = _last_notes(recent, _NOTES_SHOWN) | _last_notes(needed, _MAX_NEEDED)
    firings = (sprint.repo.state.firing(number) for number in sorted(latest.values()))
    return [record for record in firings if record]


def needed_by(view: View, item: Item) -> set[str]:
    """The IDs of the items that it needs."""
    wanted = {name.casefold() for name in (*item.needs, *item.written_needs)}

    def is_needed(other: Item) -> bool:
        return any(name.casefold() in wanted for name in (other.name, other.title, *other.aliases))

    return {other.key.id for other in view.backlog.items if is_needed(other)} if wanted else set()


def of_earlier_sprints(sprint: StoredSprint, view: View) -> set[str]:
    """The IDs of the done items that landed before the sprint of the next firing."""
    first, landings = first_firing_of_next(sprint), sprint.state.landings()
    done = (item.key.id for item in view.backlog.in_state(ItemState.DONE))
    return {item_id for item_id in done if landings.get(item_id, first) < first}


def current_plan(view: View, document: Document, earlier: set[str]) -> str:
    """A file of the backlog, without the sections in which all items are of earlier sprints."""
    items = [item for item in view.backlog.items if item.file == document.name]
    old = [item.line - 1 for item in items if item.key.id in earlier]
    if not old:
        return document.data.decode("utf-8-sig")
    wanted = (item for item in items if item.state != ItemState.SKIPPED)
    current = [item.line - 1 for item in wanted if item.key.id not in earlier]
    if not current:
        return ""
    parsed = outline(document.data, document.name)
    lines, headings = list(parsed.lines), parsed.headings
    for number, heading in enumerate(headings):
        ends = (later.line for later in headings[number + 1 :] if later.level <= heading.level)
        section = range(heading.line, next(ends, len(lines)))
        if any(line in section for line in old) and not any(line in section for line in current):
            lines[section.start : section.stop] = [""] * len(section)
    return "".join(lines)


def _last_notes(said: list[Note], most: int) -> dict[str, int]:
    """For each of the last texts, the firing that left it."""
    found = {note.text: note.firing or 0 for note in said if note.kind == NoteKind.NOTE}
    return dict([*found.items()][-most:])


def _decision(note: Note) -> str:
    who = "The owner" if note.firing is None else "An agent"
    return f"{who}{note.item and ', on '}{note.item}: {one_line(note.text, _MAX_DECISIONS // 4)}"


def _title(item: Item) -> str:
    return one_line(item.title, 120)


def _left_out(number: int, noun: str) -> list[str]:
    return [f"[{count(number, noun)} left out]"] if number > 0 else []
