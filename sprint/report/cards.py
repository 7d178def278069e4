"""One card for each item or loop, with all its firings and all that was said about it."""

from collections import Counter, defaultdict
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from sprint.backlog.model import Item, ItemState
from sprint.branch import deliveries, trailers
from sprint.planning import notes
from sprint.planning.notes import Note, NoteKind
from sprint.report import runs
from sprint.report.history import Commit, History
from sprint.report.landings import LandedChange
from sprint.report.runs import SETBACKS, Cost, FiringSpan
from sprint.store.records import FiringRecord, Outcome, TaskKind
from sprint.system.text import digest

_SUCCESSES = (Outcome.LANDED, Outcome.DONE)


class CardGroup(Enum):
    """Where a card stands in a report."""

    PARKED = auto()
    RUNNING = auto()
    READ_FIRST = auto()
    BUILT = auto()
    IN_REVIEW = auto()
    TO_DO = auto()
    OTHER = auto()  # it is no item of the backlog, and nothing of it stands


class ReasonsToRead(NamedTuple):
    """Why a card is to be read first. Cards are sorted by these, so the weightiest is first."""

    asks: bool
    breaks_old_tests: bool
    decided: bool
    is_flagged: bool
    is_duplicate: bool


class Attempt(Struct, frozen=True, eq=False):
    """One firing. Git log alone gives it no record, and only a landing has a `landing`."""

    run: FiringSpan
    record: FiringRecord | None
    landing: LandedChange | None

    @property
    def commit(self) -> str:
        """The commit that holds its change, whether or not that landed."""
        return self.run.commit or (self.record.work if self.record else "")

    @property
    def summary(self) -> str:
        if self.landing:
            return self.landing.commit.summary
        return self.record.summary if self.record else ""

    @property
    def agent(self) -> str:
        if self.landing:
            return self.landing.commit.trailers.get(trailers.AGENT, "")
        return self.record.agent if self.record else ""

    @property
    def label(self) -> str:
        """Its outcome, or "revised" for a revision that stands."""
        is_revision = self.record and self.record.revises
        return "revised" if is_revision and self.run.outcome in _SUCCESSES else self.run.outcome

    @property
    def flags(self) -> list[str]:
        source = self.landing or self.record
        return source.flags if source else []

    @property
    def is_setback(self) -> bool:
        return self.run.outcome in SETBACKS

    @property
    def is_uneventful(self) -> bool:
        """It succeeded and changed nothing, as most runs of a loop do."""
        return self.run.outcome == Outcome.DONE and not self.commit

    @property
    def breaks_old_tests(self) -> bool:
        return bool(self.record and self.record.old_tests == "fail")


class Card(Struct, dict=True):
    key: str  # for addresses: hexadecimal, and the same in every report
    name: str
    item_id: str
    sprint: str  # the name of the named sprint that it belongs to
    item: Item | None = None  # None where the backlog has it as done, or does not have it
    attempts: list[Attempt] = []  # oldest first
    notes: list[Note] = []
    rejections: list[Commit] = []
    request: str = ""  # its open pull request
    dismissed: set[str] = set()  # IDs of notes

    @property
    def is_loop(self) -> bool:
        return bool(self.attempts) and self.attempts[-1].run.is_loop

    @property
    def kind(self) -> str:
        record = self.attempts[-1].record if self.attempts else None
        return record.kind if record else TaskKind.LOOP if self.is_loop else TaskKind.ITEM

    @property
    def title(self) -> str:
        """The item's text while it is to do, and its commit's subject once it is built."""
        if self.item:
            return self.item.title
        return self.lead.landing.commit.subject if self.lead and self.lead.landing else self.name

    @cached_property
    def standing(self) -> list[Attempt]:
        """The firings whose work is on the branch, or in its open pull request."""

        def stands(attempt: Attempt) -> bool:
            if attempt.landing:
                return not attempt.landing.undone_by
            return bool(attempt.record and self.request == attempt.record.pull_request != "")

        return list(filter(stands, self.attempts))

    @cached_property
    def lead(self) -> Attempt | None:
        """The firing that the card shows unfolded: what built the item, or else the latest."""
        ended = [each for each in self.attempts if each.run.outcome != Outcome.RUNNING]
        if self.standing and self.state != ItemState.PARKED:
            return self.standing[-1 if self.is_loop else 0]
        return ended[-1] if ended else None

    def shows_on_top(self, attempt: Attempt) -> bool:
        """Whether its summary and flags head the card. A loop may have too many for that."""
        if self.is_loop and not (attempt is self.lead or attempt.flags):
            return False
        return attempt in self.standing

    @property
    def history_counts(self) -> list[str]:
        tally = Counter(attempt.label for attempt in self.others)
        return [f"{number:,} {label}" for label, number in tally.items()]

    @cached_property
    def others(self) -> list[Attempt]:
        """The ended firings other than the lead."""
        ended = (each for each in self.attempts if each.run.outcome != Outcome.RUNNING)
        return [each for each in ended if each is not self.lead]

    @property
    def running(self) -> Attempt | None:
        return next((each for each in self.attempts if each.run.outcome == Outcome.RUNNING), None)

    @cached_property
    def state(self) -> str:
        """The word for its tag: the item's state, or without one, what became of its firings."""
        if self.running:
            return ItemState.RUNNING
        if self.item:
            return self.item.state
        return "landed" if self.standing else self.attempts[-1].run.outcome

    @property
    def last_landing(self) -> int | None:
        """The firing that a rejection would revert."""
        landed = (each.run.firing for each in reversed(self.standing) if each.landing)
        return next(landed, None)

    @property
    def is_built(self) -> bool:
        return bool(self.standing) and not (self.item or self.request)

    @property
    def question(self) -> str:
        """Why it is parked: what its agent asked, or else the note in the backlog."""
        records = [each.record for each in self.attempts if each.record]
        return notes.parked_question(records) or (self.item.reason if self.item else "")

    @cached_property
    def cost(self) -> Cost:
        return runs.total_cost([each.run for each in self.attempts])

    @property
    def is_charged(self) -> bool:
        return any(each.run.is_charged for each in self.attempts)

    @property
    def tags(self) -> list[str]:
        """A word for each thing that was unusual in building what stands."""
        found = ["redone"] if self.rejections and self.standing else []
        for attempt in self.standing:
            found += ["revised"] if attempt.label == "revised" else []
            found += attempt.landing.concerns if attempt.landing else []
        return [*dict.fromkeys(found)]

    def said(self, kind: str) -> list[Note]:
        return [note for note in self.notes if note.kind == kind]

    @property
    def decisions(self) -> list[Note]:
        """Where its agent departed from the plan, or chose what the plan left open."""
        by_agents = (note for note in self.said(NoteKind.DECISION) if note.firing is not None)
        return [note for note in by_agents if note not in self.earlier_decisions]

    @cached_property
    def earlier_decisions(self) -> list[Note]:
        """Those from before its last revision. The owner has seen them, and may have overruled."""
        revisions = (each.run.firing or 0 for each in self.standing if each.label == "revised")
        last = max(revisions, default=0)
        return [note for note in self.said(NoteKind.DECISION) if 0 < (note.firing or 0) < last]

    @property
    def told(self) -> list[Note]:
        return [note for note in self.said(NoteKind.DECISION) if note.firing is None]

    @cached_property
    def reasons_to_read(self) -> ReasonsToRead:
        return ReasonsToRead(
            asks=bool(self.said(NoteKind.QUESTION)),
            breaks_old_tests=any(each.breaks_old_tests for each in self.standing),
            decided=bool(self.decisions),
            is_flagged=any(each.flags and not self._is_dismissed(each) for each in self.standing),
            is_duplicate=any(each.landing and each.landing.is_duplicate for each in self.standing),
        )

    @cached_property
    def group(self) -> CardGroup:
        if self.state == ItemState.PARKED and self.item:
            return CardGroup.PARKED
        if self.running:
            return CardGroup.RUNNING
        if self.standing and any(self.reasons_to_read):
            return CardGroup.READ_FIRST
        if self.request:
            return CardGroup.IN_REVIEW
        if self.item:
            return CardGroup.TO_DO
        return CardGroup.BUILT if self.standing else CardGroup.OTHER

    def _is_dismissed(self, attempt: Attempt) -> bool:
        return bool(attempt.record and notes.flag_of(attempt.record).id in self.dismissed)


def gather(
    history: History,
    fired: list[FiringSpan],
    landings: list[LandedChange],
    unfinished: list[Item],
) -> list[Card]:
    """The unfinished items in the backlog's order, and then the others as they fired."""
    cards = {}
    for item in unfinished:
        key = key_of(history.sprint, item.key.id)
        cards[key] = Card(key, item.name, item.key.id, history.sprint, item)
    by_commit = {landing.commit.id: landing for landing in landings}
    for run in fired:
        landing = by_commit.get(run.commit)
        record = landing.record if landing else history.firings.get(run.firing or 0)
        key = key_of(run.sprint, run.item_id)
        card = cards.setdefault(key, Card(key, run.item, run.item_id, run.sprint))
        card.attempts.append(Attempt(run, record, landing))
    _add_what_was_said(history, cards)
    return list(cards.values())


def _add_what_was_said(history: History, cards: dict[str, Card]) -> None:
    said, rejected = defaultdict(list), defaultdict(list)
    for note in history.notes():
        said[note.item_id].append(note)
    for commit in history.rejections:
        rejected[commit.item_id].append(commit)
    for card in cards.values():
        earlier = (each.landing.redo_of for each in card.attempts if each.landing)
        unique = {each.id: each for each in (*filter(None, earlier), *rejected[card.item_id])}
        card.notes, card.rejections = said[card.item_id], list(unique.values())
        card.dismissed = history.dismissed
        if item_record := history.items.get(card.item_id):
            card.request = item_record.request if deliveries.is_open(item_record) else ""


def key_of(sprint: str, item_id: str) -> str:
    return digest(sprint, item_id)[:12]
