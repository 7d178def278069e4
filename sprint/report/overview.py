"""The data that the HTML and Markdown reports share, gathered once."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct
from msgspec.structs import replace

from sprint.backlog.model import Item
from sprint.branch.view import read_view_if_any
from sprint.planning import readiness
from sprint.planning.assignment import Idle
from sprint.planning.notes import Note, NoteKind
from sprint.report import burndown, cards, findings, landings, listing, runs
from sprint.report.burndown import Burndown
from sprint.report.cards import Card, CardGroup
from sprint.report.history import History
from sprint.report.landings import LandedChange
from sprint.report.runs import SETBACKS, Cost, FiringSpan, HoldSpan
from sprint.results import FAILING, Finding
from sprint.store.claims import own_claims
from sprint.store.records import Outcome, TaskKind
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError
from sprint.system.text import count


class Overview(Struct, frozen=True):
    history: History
    backlog: str  # its path in the repository
    findings: list[Finding]  # those that fail `--check` first
    landings: list[LandedChange]
    cards: list[Card]
    runs: list[FiringSpan]
    holds: list[HoldSpan]
    burndown: Burndown
    cost: Cost  # as `status` has it
    merged_cost: Cost  # of the named sprints that were merged in
    hold: str  # why the sprint is held now, if it is
    left: int | None  # unfinished items; None where the backlog is not known
    earlier_landings: int  # of earlier sprints, which are left out
    notes: list[Note]

    def group(self, group: CardGroup) -> list[Card]:
        found = [card for card in self.cards if card.group == group]
        if group == CardGroup.READ_FIRST:
            found.sort(key=lambda card: card.reasons_to_read, reverse=True)
        return found

    @property
    def followups(self) -> list[Note]:
        return [note for note in self.notes if note.kind == NoteKind.FOLLOWUP]

    @property
    def general_decisions(self) -> list[Note]:
        """The owner's decisions that belong to no card."""
        known = {card.item_id for card in self.cards}
        decisions = (note for note in self.notes if note.kind == NoteKind.DECISION)
        return [note for note in decisions if note.item_id not in known]

    @property
    def firings(self) -> int:
        """Counted as `status` does: a rejection is one, and a firing that met a hold is none."""
        name = self.history.sprint
        rejections = sum(commit.sprint == name for commit in self.history.rejections)
        return rejections + sum(x.sprint == name and x.outcome != Outcome.HELD for x in self.runs)

    @property
    def failing(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind in FAILING]

    @property
    def period(self) -> str:
        if not self.runs:
            return ""
        start, end = self.runs[0].start.astimezone(), max(r.end for r in self.runs).astimezone()
        ends = [f"{time:%b %d %H:%M, %Y}" for time in (start, end)]
        if start.year == end.year and ends[0] != ends[1]:
            ends[0] = f"{start:%b %d %H:%M}"
        return " to ".join(dict.fromkeys(ends)) + f" ({end:%Z})"

    @property
    def headline(self) -> str:
        """Each item counts once, by what became of it in the end."""
        parts = self._landed_counts() or ["Nothing has landed"]
        if requests := sum(bool(card.request) for card in self.cards):
            parts.append(f"{count(requests, 'pull request')} open")
        if self.left is not None:
            parts.append(f"{self.left:,} left" if self.left else "none left")
        return f"{', '.join(parts)}."

    def _landed_counts(self) -> list[str]:
        if not self.landings:
            return []
        items = sum(card.is_built and not card.is_loop for card in self.cards)
        loops = sum(len(card.standing) for card in self.cards if card.is_built and card.is_loop)
        landed = [count(items, "item")] if items or not loops else []
        landed += [count(loops, "loop firing")] if loops else []
        undone = Counter(filter(None, map(_way_of_undoing, self.cards)))
        counts = (f"{number:,} {outcome}" for outcome, number in sorted(undone.items()))
        return [f"{' and '.join(landed)} landed", *counts]

    @property
    def setback_counts(self) -> list[str]:
        tally = Counter(run.outcome for run in self.runs)
        return [f"{tally[outcome]:,} {outcome}" for outcome in SETBACKS if tally[outcome]]


def gather(
    whole: History,
    found: list[Finding],
    sprint: StoredSprint | None = None,
    *,
    is_whole: bool = False,
) -> Overview:
    """With a sprint, the items are as `status` sees them. Without one, they are as committed."""
    history, found = (whole, found) if is_whole else _latest_sprint(whole, found)
    if sprint:
        _mark_crashed(history, sprint)
    backlog = findings.backlog_path(history)
    with ThreadPoolExecutor(1) as thread:  # git counts lines while Python parses the backlog
        review = thread.submit(landings.review, history, found, backlog, landings.redos(whole))
        curve = burndown.measure(history, backlog)
    reviewed = review.result()
    fired = runs.gather(history, reviewed)
    unfinished, hold = _live_state(sprint) if sprint and not history.revisions else (None, "")
    if unfinished is None:
        unfinished = burndown.unfinished_at_end(history, backlog)
    elif curve.is_whole:
        curve = curve.ending_at(len(unfinished))
    return Overview(
        history=history,
        backlog=backlog,
        findings=sorted(found, key=lambda finding: finding.kind not in FAILING),
        landings=reviewed,
        cards=cards.gather(history, fired, reviewed, unfinished or []),
        runs=fired,
        holds=runs.holds(history),
        burndown=curve,
        cost=runs.total_cost([run for run in fired if _is_own_cost(history, run)]),
        merged_cost=runs.total_cost([run for run in fired if not _is_own_cost(history, run)]),
        hold=hold,
        left=None if unfinished is None else len(unfinished),
        earlier_landings=len(whole.landings) - len(history.landings),
        notes=history.notes(),
    )


def _mark_crashed(history: History, sprint: StoredSprint) -> None:
    """A record says "running" until its firing is recovered, even if the runner has died."""
    running = [key for key, record in history.firings.items() if record.outcome == Outcome.RUNNING]
    for record in listing.firing_records(sprint.repo, running[0]) if running else ():
        if record.id in running and record.outcome == Outcome.CRASHED:
            history.firings[record.id] = record


def _live_state(sprint: StoredSprint) -> tuple[list[Item] | None, str]:
    """The unfinished items, if there is a backlog, and the reason for any hold."""
    with ignoring("the report then has what git log has", SprintError):
        if (view := read_view_if_any(sprint)).documents:
            upcoming = readiness.next_item(sprint, view, own_claims(sprint))
            hold = upcoming.reason if isinstance(upcoming, Idle) and upcoming.hold else ""
            return [item for item in view.backlog.items if item.unfinished], hold
    return None, ""


def _is_own_cost(history: History, run: FiringSpan) -> bool:
    record = history.firings.get(run.firing or 0)
    return run.sprint == history.sprint and not (record and record.kind == TaskKind.MERGE)


def _way_of_undoing(card: Card) -> str:
    """Whether it was rejected or reverted, unless it has been built again."""
    undone = [each.landing.outcome for each in card.attempts if each.landing]
    return undone[-1] if undone and not card.standing else ""


def _latest_sprint(history: History, found: list[Finding]) -> tuple[History, list[Finding]]:
    """Narrow the history to its latest sprint. Only local records say where an earlier one ended.

    A range stays as it was given, and a finding that fails `--check` is never left out.
    """
    latest = (record for record in history.firings.values() if record.id >= history.first_firing)
    if history.revisions or not history.first_firing or not (first := next(latest, None)):
        return history, found
    older = (n for n, c in enumerate(history.commits, 1) if c.firing and c.firing < first.id)
    commits = history.commits[max(older, default=0) :]
    ids = {commit.id for commit in commits}

    def is_wanted(finding: Finding) -> bool:
        if finding.during:
            return finding.during[1] >= first.started
        return finding.kind in FAILING or not finding.commits or finding.commits[-1] in ids

    narrowed = replace(
        history,
        commits=commits,
        firings={number: each for number, each in history.firings.items() if number >= first.id},
        messages=[message for message in history.messages if message.time >= first.started],
    )
    return narrowed, list(filter(is_wanted, found))
