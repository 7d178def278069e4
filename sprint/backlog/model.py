"""The data types of a parsed backlog, and the rules for reading one."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from sprint.system.patterns import regex

Order = Literal["free", "sections", "strict"]

MAX_BYTES = 5_000_000
MAX_DEPTH = 30
MAX_FILES = 1000  # in a folder of plans

ADDED_BOX = "Done"  # the text of the box that a tick gives to a task
FOLLOW_UP = "Follow-up"  # the heading of boxes that are added among tasks
REPLACING = "The items below replace the open ones above, which sprint now skips."
REPLACED = "replaced by the plan below"  # why those are skipped
PARKED = regex(r"sprint: parked\b[ —–:-]*")

SKIPPED_SECTIONS = (
    "Done",
    "Completed",
    "Archive",
    "Archived",
    "Icebox",
    "Parking lot",
    "Out of scope",
    "Not in scope",
    "Non-goals",
    "Deferred",
    "Deferred features",
    "Blocked",
    "Future enhancements",
    "Definition of done",
    "Success criteria",
    "Approval checklist",
)


class ItemState(StrEnum):
    DONE = "done"
    RUNNING = "running"
    OPEN = "open"
    WAITING = "waiting"
    PARKED = "parked"
    SKIPPED = "skipped"


class Rules(Struct, frozen=True):
    skip_sections: tuple[str, ...] = SKIPPED_SECTIONS
    section: str = ""
    order: Order = "free"
    is_folder: bool = False  # so the name of its file is part of an item's identity


class Key(Struct, frozen=True):
    """Identifies an item across versions of the file."""

    id: str  # a hash of the title; the same as `address` if another item has that title
    address: str  # a hash of the title, its headings and its position among identical items


class Bullet(Struct):
    """A list item. Lines count from 0, and ranges leave out their end."""

    line: int
    text_end: int
    end: int
    text: str  # its first paragraph, without the box
    mark: str | None  # what stands in the box; None where there is no box
    optional: bool = False  # written `[ ]*`

    @property
    def is_added_box(self) -> bool:
        return self.mark is not None and self.text.strip("~") == ADDED_BOX

    @property
    def is_parking_note(self) -> bool:
        return self.mark is None and bool(PARKED.match(self.text))

    @property
    def shows_progress(self) -> bool:
        return self.mark in ("x", "X") or self.is_parking_note


class Item(Struct):
    file: str  # as the settings spell it
    line: int  # from 1
    heading_level: int  # the level of its heading; 0 for an item that is a box
    first_box_line: int  # from 0; where a box or a note goes if it has no box
    title: str
    name: str
    description: str  # what the title says after the name; empty where the name is all of it
    source: str  # the item and all under it, as written
    wording: str  # a fingerprint of the source that ticks and parking do not change
    headings: tuple[str, ...]
    prose: tuple[str, ...]  # the text at the top of the file and in the enclosing sections
    state: ItemState
    reason: str  # why it is waiting, parked or skipped
    open_boxes: list[Bullet]
    ticked_boxes: list[Bullet]
    parked_notes: list[Bullet]
    needs: list[str]
    checks: list[str]
    agent: str
    is_in_skipped_section: bool  # by `skip_sections`, or because it is outside `section`
    key: Key = Key("", "")
    text_id: str = ""  # the ID of its own title, if `key` has that of an earlier wording
    aliases: list[str] = []  # other IDs by which items may need it
    written_needs: list[str] = []  # found in prose, so never an error
    plan: str = ""  # the sections of its file that hold no work
    parents: tuple[str, ...] = ()  # the plain bullets that it is listed under, with their notes
    is_tag: bool = False  # a `<task>` block
    has_own_box: bool = False  # a tick gives it a `Done` box even if it has other boxes
    is_checkpoint: bool = False  # it only asks whether the earlier work passes
    is_test_first: bool = False  # its tests fail until a later item is built
    tests: list["Item"] = []  # those that it builds and ticks too

    @property
    def key_in_file(self) -> Key:
        """The key that finds it in a file that is parsed without the sprint's history."""
        return Key(self.text_id or self.key.id, self.key.address)

    @property
    def subtasks(self) -> list[Bullet]:
        """The open boxes under it."""
        return [box for box in self.open_boxes if box.line >= self.line]

    @property
    def unfinished(self) -> bool:
        return self.state not in (ItemState.DONE, ItemState.SKIPPED)

    @property
    def is_wanted(self) -> bool:
        """Whether the item is still to be built, now or once its wait is over."""
        return self.state in (ItemState.OPEN, ItemState.WAITING)


class Backlog(Struct):
    items: list[Item] = []
    warnings: list[str] = []

    def place_of(self, item: Item) -> str:
        """Its line, after the name of its file if there are several."""
        is_one_file = self.items[0].file == self.items[-1].file
        return str(item.line) if is_one_file else f"{item.file.rpartition('/')[2]}:{item.line}"

    def find(self, key: Key) -> Item | None:
        in_place = (item for item in self.items if item.key.address == key.address)
        moved = (item for item in self.items if item.key.id == key.id)
        return next(in_place, None) or next(moved, None)

    def key_in_file(self, key: Key) -> Key:
        item = self.find(key)
        return item.key_in_file if item else key

    def with_id(self, item_id: str) -> Item | None:
        return next((item for item in self.items if item.key.id == item_id), None)

    def in_state(self, *states: ItemState) -> list[Item]:
        return [item for item in self.items if item.state in states]


def is_plan(path: str, backlog: str) -> bool:
    """Whether a path in the repository is the backlog, or one of the plans in its folder."""
    is_in_folder = path.rpartition("/")[0] == backlog and path.endswith(".md")
    return bool(backlog) and (path == backlog or is_in_folder)
