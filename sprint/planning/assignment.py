"""The answer to "what fires next?": an `Assignment`, or the reason to stay `Idle`."""

from msgspec import Struct

from sprint.backlog.model import Item, Key
from sprint.branch.view import View
from sprint.planning import holds, usage_limits
from sprint.store.records import FiringRecord, Hold, ItemRecord, SprintState
from sprint.store.stored_sprint import StoredSprint

_CONFLICTS_BEFORE_ALONE = 2


class Assignment(Struct, frozen=True):
    view: View
    name: str
    key: Key
    wording: str  # a fingerprint of the task's text
    item_record: ItemRecord
    earlier: list[FiringRecord]  # the task's firings since it last succeeded
    resumes: FiringRecord | None  # the last of those, if its work only has to pass the gate
    agent: str  # empty for a task that needs none

    @property
    def attempt(self) -> int:
        return self.item_record.attempts + 1

    @property
    def alone(self) -> bool:
        """An item that keeps conflicting with others runs by itself, so that it gets to land."""
        return self.item_record.conflicts >= _CONFLICTS_BEFORE_ALONE


class Idle(Struct, frozen=True):
    state: SprintState
    reason: str
    hold: Hold | None = None
    skipped_for: tuple[int, ...] = ()  # the firings that left no worker free
    is_in_review: bool = False  # it waits for pull requests, which have been announced

    @classmethod
    def held(cls, hold: Hold) -> "Idle":
        return cls(SprintState.HELD, holds.describe(hold), hold)


def assign_item(sprint: StoredSprint, view: View, item: Item) -> Assignment:
    settings, attempt = view.settings, sprint.state.item(item.key.id).attempts + 1
    is_last_attempt = attempt > 1 and attempt >= settings.attempts
    agent = (is_last_attempt and settings.last_attempt) or item.agent or settings.default_agent
    return assign_task(sprint, view, item.name, item.key, item.wording, agent)


def assign_task(
    sprint: StoredSprint, view: View, name: str, key: Key, wording: str = "", agent: str = ""
) -> Assignment:
    item_record = sprint.state.item(key.id)
    earlier: list[FiringRecord] = []
    for record in sprint.state.firings_of(key.id):
        earlier = [] if record.outcome.is_success else [*earlier, record]
    last = earlier[-1] if earlier else None
    can_resume = (
        last is not None
        and last.finished_work
        and last.wording == wording
        and last.heard in (None, len(item_record.answers))
        and last.id >= item_record.counted_from
        and sprint.git.resolve(f"{last.work}^{{commit}}")
    )
    agent = usage_limits.available_agent(sprint.repo, view.settings, agent)
    return Assignment(
        view, name, key, wording, item_record, earlier, last if can_resume else None, agent
    )
