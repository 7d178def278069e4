"""The edit to the backlog that goes with a landing: ticking an item, or unticking it."""

from msgspec import Struct, field

from sprint.backlog import editor
from sprint.backlog.model import ItemState, Key, Rules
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
        settings, file = view.settings, str(view.file or "")
        return cls(file, settings.backlog, settings.rules, key, settings.strike, untick)

    def apply(self, data: bytes) -> bytes:
        """The backlog with the edit made. Making it twice changes nothing more."""
        item = read(data, self.origin, self.rules).find(self.key)
        if item is None:
            return data
        is_done = item.state == ItemState.DONE
        if self.untick is not None:
            return editor.untick(data, item, self.untick) if is_done else data
        return data if is_done else editor.tick(data, item, strike=self.strike)
