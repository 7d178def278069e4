"""Pointing to another sprint, if that has the item or the landing that the user named."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sprint.api.handle import Handle
from sprint.branch.view import read_view
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError


def has_item(sprint: StoredSprint, wanted: str) -> bool:
    with ignoring("a backlog that cannot be read has no items", SprintError):
        items = read_view(sprint).backlog.items
        return any(wanted.casefold() in (item.key.id, item.name.casefold()) for item in items)
    return False


def has_landing(sprint: StoredSprint, wanted: str) -> bool:
    landed = (record for record in sprint.state.firings() if record.commit)
    return any(wanted in (str(record.id), record.item, record.item_id) for record in landed)


@contextmanager
def pointing_to_owner(
    handle: Handle, command: str, wanted: str, has: Callable[[StoredSprint, str], bool]
) -> Iterator[None]:
    """If the block fails, and only other sprints have what is wanted, say so instead."""
    try:
        yield
    except SprintError:
        sprint = handle._sprint
        others = (each for each in sprint.all_live() if each.key != sprint.key)
        name = next((each.branch_name for each in others if has(each, wanted)), "")
        if not name or has(sprint, wanted):
            raise
        advice = f"use `sprint -s {name} {command}`"
        raise SprintError(f"{wanted!r} belongs to the sprint {name}; {advice}") from None
