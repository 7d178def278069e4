"""How far the sprint has come, and what stops it."""

from datetime import datetime

from msgspec import Struct

from sprint.store.records import Hold
from sprint.store.sections.section import Section


class Progress(Struct, frozen=True):
    sprint: int = 1  # an item added after ALL CLEAR begins the next one
    first_firing: int = 0  # of this sprint
    highest_id: int = 0
    budget_from: int = 0  # the shared budgets count firings from this ID on
    all_clear: bool = False
    paused: bool = False
    hold: Hold | None = None
    limits: dict[str, Hold] = {}  # usage limits, by agent
    parked_in_a_row: int = 0
    scanned: str = ""  # the commit up to which the log has been searched for landings
    pruned: datetime | None = None


class ProgressSection(Section[Progress]):
    fields = Progress
    shared = (
        *("sprint", "first_firing", "highest_id", "budget_from", "all_clear"),
        *("paused", "hold", "limits", "parked_in_a_row"),
    )

    def next_firing_id(self) -> int:
        return self.get().highest_id + 1

    def use_firing_id(self, firing_id: int) -> None:
        with self._changing() as old:
            self._set(highest_id=max(old.highest_id, firing_id))

    def declare_all_clear(self) -> None:
        self._set(all_clear=True, hold=None)

    def begin_next_sprint(self) -> None:
        with self._changing() as old:
            self._set(all_clear=False, sprint=old.sprint + 1, first_firing=old.highest_id + 1)

    def pause(self) -> None:
        self._set(paused=True)

    def resume(self) -> None:
        self._set(paused=False, hold=None, limits={}, parked_in_a_row=0)

    def restart_budgets(self) -> None:
        with self._changing() as old:
            self._set(budget_from=old.highest_id + 1)

    def set_hold(self, hold: Hold) -> None:
        self._set(hold=hold)

    def lift_hold(self) -> None:
        self._set(hold=None)

    def set_limit(self, agent: str, limit: Hold) -> None:
        with self._changing() as old:
            self._set(limits=old.limits | {agent: limit})

    def lift_limit(self, agent: str) -> None:
        with self._changing() as old:
            self._set(limits={name: limit for name, limit in old.limits.items() if name != agent})

    def extend_parked_streak(self) -> None:
        with self._changing() as old:
            self._set(parked_in_a_row=old.parked_in_a_row + 1)

    def end_parked_streak(self) -> None:
        self._set(parked_in_a_row=0)

    def mark_scanned(self, commit: str) -> None:
        self._set(scanned=commit)

    def mark_pruned(self, now: datetime) -> None:
        self._set(pruned=now)
