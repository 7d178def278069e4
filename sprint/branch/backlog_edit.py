"""The edit to the backlog that goes with a landing: ticking an item, or unticking it."""

from msgspec import Struct, field

from sprint.backlog import editor
from sprint.backlog.model import Backlog, Item, ItemState, Key, Rules
from sprint.backlog.reader import read
from sprint.branch.view import View


class BacklogEdit(Struct):
    """It is stored in the landing's journal, so that it can be made after a crash."""

    file: str  # the backlog on disk; empty if the branch is not checked out
    origin: str
    rules: Rules
    key: Key
    strike: bool
    untick: list[str] | None = field(name="undone", default=None)  # the lines to open again

    @classmethod
    def of(cls, view: View, key: Key, untick: list[str] | None = None) -> "BacklogEdit":
        """Describe the edit to an item of the view's chosen file."""
        file, name = str(view.document.file or ""), view.document.name
        key = view.backlog.key_in_file(key)
        return cls(file, name, view.rules, key, view.settings.strike, untick)

    def apply(self, data: bytes) -> bytes:
        """The backlog with the edit made. Making it twice changes nothing more."""
        item = (backlog := read(data, self.origin, self.rules)).find(self.key)
        if item is None:
            return data
        is_done = item.state == ItemState.DONE
        if self.untick is not None:
            for each in (item, *_tests_ticked_on(backlog, self.untick)) if is_done else ():
                data = editor.untick(data, each, self.untick)
            return data
        return data if is_done else editor.tick(data, item, strike=self.strike)


def _tests_ticked_on(backlog: Backlog, lines: list[str]) -> list[Item]:
    """The tests that landed together with an item."""
    tests = (i for i in backlog.items if i.is_test_first and i.state == ItemState.DONE)
    return [item for item in tests if item.source.partition("\n")[0].strip() in lines]
