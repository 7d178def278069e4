"""Noticing that the owner has edited a running item, or the plan around it."""

from difflib import SequenceMatcher

from sprint.backlog.model import Item, ItemState
from sprint.branch import item_states
from sprint.branch.view import View
from sprint.firing.context import Firing
from sprint.firing.land import current_view
from sprint.store.endings import Cancelled, Edited, Held
from sprint.store.records import LastSeen
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError

_SIMILAR = 0.5  # the share of its words that a new title must keep
_QUIET = 2.0  # seconds without a save, so that an editor which saves as one types costs one stop


def require_wanted(old: Item, new: Item | None) -> Item:
    """Raise `Cancelled` unless the item is still to be built as it was written."""
    if not new:
        raise Cancelled("the item was removed or reworded meanwhile")
    if not new.is_wanted:
        change = "ticked" if new.state == ItemState.DONE else new.state
        raise Cancelled(f"the item was {change} meanwhile")
    if new.wording != old.wording:
        raise Edited("the item was reworded meanwhile")
    if [each.wording for each in new.tests] != [each.wording for each in old.tests]:
        raise Edited("the tests that land with the item were changed meanwhile")
    return new


class EditWatch:
    """Looks at the item's file on disk, which needs no git and no lock until the item differs."""

    def __init__(self, view: View, item: Item) -> None:
        self._view, self._item = view.at(item.file), item
        self._seen = self._judged = self._view.document.data
        self._saved = 0.0  # when `_seen` was first seen

    def look(self, firing: Firing) -> Cancelled | None:
        try:
            with ignoring("the landing reads the backlog again", OSError, SprintError, Held):
                self._raise_if_edited(firing)
        except Cancelled as cancelled:
            return cancelled
        return None

    def follow_new_title(self, sprint: StoredSprint, now: View) -> bool:
        """If the item is gone and one much like it has its place, give that one its history.

        Between firings, a title with another word is another item. Here it is the owner's edit.
        """
        before, old = self._view.backlog.items, self._item
        known, place = {item.key.id for item in before}, before.index(old)
        new = next(iter(now.backlog.items[place:]), None)
        if now.backlog.find(old.key) or not new or new.key.id in known:
            return False
        if SequenceMatcher(None, old.title.split(), new.title.split()).ratio() < _SIMILAR:
            return False
        with sprint.state.changing_item(old.key.id) as item_record:
            item_record.last_seen = LastSeen(new.key.id, new.file, new.title)
        return True

    def _raise_if_edited(self, firing: Firing) -> None:
        if not (file := self._view.document.file):
            return
        now = firing.controls.stopwatch()
        if (data := file.read_bytes()) != self._seen:
            self._seen, self._saved = data, now
        if data == self._judged or now - self._saved < _QUIET:
            return
        if self._may_differ(firing, data):
            with firing.repo.lock():  # the file may be another branch's, or a hook's
                now_read = current_view(firing).backlog.find(self._item.key)
            if now_read and _plan_of(now_read) != _plan_of(self._item):
                raise Edited("the plan around the item was edited meanwhile")
        self._judged = data

    def _may_differ(self, firing: Firing, data: bytes) -> bool:
        view, old = self._view, self._item
        files = {each.name: each.data for each in view.documents} | {view.document.name: data}
        new = item_states.read(firing.sprint, files, view.settings, view.rules).find(old.key)
        try:
            return _plan_of(require_wanted(old, new)) != _plan_of(old)
        except Cancelled:
            return True


def _plan_of(item: Item) -> list[str]:
    """The words around an item. Ticks, spacing and headings do not count."""
    lines = "\n".join((*item.prose, item.plan)).replace("[x]", "[ ]").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]
