"""What the page shows besides diffs: the overview, the state, what needs you, and the charts."""

from functools import cached_property

from msgspec import Struct

from sprint.planning import spelling
from sprint.report import needs
from sprint.report.cards import Card, CardGroup
from sprint.report.overview import Overview
from sprint.report.page import charts, timeline
from sprint.report.status import read_status
from sprint.results import Need, NeedKind, SprintState, Status
from sprint.store.repository import for_sprint
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import SprintError

_MOST_DETAILED = 100  # firings that did not land


class Contents(Struct, frozen=True, dict=True):
    report: Overview
    status: Status | None  # None for a bare clone, an ended sprint and broken settings
    ended: str  # why the sprint has
    needs: list[Need]
    named: str  # the branch, if commands have to name their sprint

    def spelt(self, text: str) -> str:
        return for_sprint(text, self.named)

    @property
    def reason(self) -> str:
        """Why the sprint is in its state, without the advice that the needs repeat."""
        if not self.status:
            return ""
        if self.status.state in (SprintState.STALLED, SprintState.ALL_CLEAR):
            reason = self.status.reason.replace("ALL CLEAR: ", "the backlog has ", 1)
            return reason.partition("; `sprint")[0]
        return self.status.reason

    def is_own(self, card: Card) -> bool:
        """Whether this sprint can act on it. A merged sprint's cards can only be read."""
        return not self.ended and card.sprint == self.report.history.sprint

    @cached_property
    def cards(self) -> dict[str, list[Card]]:
        """The cards of each group, in the page's order."""
        return {group.name: self.report.group(group) for group in CardGroup}

    @cached_property
    def card_of(self) -> dict[str, Card]:
        return {card.item_id: card for card in self.report.cards}

    @cached_property
    def detailed(self) -> set[int | None]:
        """The firings that did not land and still get their output and diff."""
        in_order = (card for cards in self.cards.values() for card in cards)
        setbacks = [x.run.firing for card in in_order for x in card.attempts[::-1] if x.is_setback]
        return set(setbacks[:_MOST_DETAILED])

    @cached_property
    def landed(self) -> dict[str, list[str]]:
        """The kinds of finding for each landing."""
        return {landing.commit.id: landing.findings for landing in self.report.landings}

    @cached_property
    def panels(self) -> list[timeline.Panel]:
        return timeline.panels(self.report)

    @property
    def has_eventful_timeline(self) -> bool:
        """Whether it shows more than the cards do: a hold, a gap or an overlap."""
        marked = (each.during or each.kind == "overlap" for each in self.report.findings)
        return bool(self.report.holds) or any(marked)

    @cached_property
    def curve(self) -> charts.Curve | None:
        steps = self.report.burndown.steps
        return charts.draw_curve(steps, charts.longest_pause(self.report.runs)) if steps else None

    @cached_property
    def costs(self) -> list[Card]:
        """The cards for which an agent ran, the most expensive first."""
        charged = (card for card in self.report.cards if card.is_charged)
        return sorted(charged, key=lambda card: (card.cost.usd is None, -(card.cost.usd or 0)))


def read(overview: Overview, sprint: StoredSprint | None) -> Contents:
    """Add the sprint's state to the overview. The parked items' needs are on their cards."""
    if not sprint:
        return Contents(overview, None, "", [], "")
    named = "" if spelling.is_implied(sprint) else sprint.branch_name
    if ended := sprint.named.ended if sprint.named else "":
        return Contents(overview, None, ended, [], named)
    try:
        status = read_status(sprint)
    except SprintError as error:
        broken = needs.naming(named, [Need(str(error), "sprint doctor")])
        return Contents(overview, None, "", broken, named)
    found = [*status.needs, *needs.naming(named, needs.to_go_on(status))]
    parked = {card.item_id for card in overview.group(CardGroup.PARKED)}
    found = [x for x in found if not (x.kind == NeedKind.PARKED and x.item_id in parked)]
    return Contents(overview, status, "", found, named)
