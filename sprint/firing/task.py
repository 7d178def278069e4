"""A firing's task, when it is no backlog item: a prompt, a command or a rejection."""

from dataclasses import dataclass
from datetime import datetime

from sprint.backlog.model import Item, Key
from sprint.settings.loop_spec import LoopSpec
from sprint.store.records import Conversation
from sprint.system.text import digest


@dataclass(frozen=True)
class Undo:
    """A landing that a person has rejected."""

    firing: int
    commit: str
    item: str
    item_id: str
    key: Key | None  # where the item is still in the backlog
    ticked: list[str]  # the lines that the landing ticked
    work: str
    why: str


@dataclass(frozen=True)
class Errand:
    id: str  # of the loop or the monitor that it comes from
    spec: LoopSpec
    data: str = ""  # outside text, which is no instruction
    last_result: str = ""
    conversation: Conversation | None = None  # to go on with
    deadline: datetime | None = None  # for the follow-ups that it leaves
    undo: Undo | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def key(self) -> Key:
        return key_of(self.id)

    @property
    def wording(self) -> str:
        return digest(self.spec.prompt, self.spec.command, self.data)

    @property
    def checks(self) -> list[str]:
        return []


Task = Item | Errand


def key_of(loop_id: str) -> Key:
    return Key(f"loop-{loop_id}", "")
