"""The data that the HTML and Markdown reports share, gathered once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sprint.backlog.model import ItemState
from sprint.branch import deliveries
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import read_view_if_any
from sprint.planning import notes
from sprint.planning.notes import Note
from sprint.report import burndown, findings, landings, runs
from sprint.report.burndown import Burndown
from sprint.report.history import Commit, History
from sprint.report.landings import LandedChange
from sprint.report.runs import SETBACKS, Cost, FiringSpan, HoldSpan
from sprint.results import FAILING, Finding
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import FiringRecord, TaskKind
from sprint.store.stored_sprint import StoredSprint
from sprint.system.text import count


@dataclass(frozen=True)
class Overview:
    history: History
    findings: list[Finding]  # those that fail `--check` first
    landings: list[LandedChange]  # the risky ones first
    runs: list[FiringSpan]
    holds: list[HoldSpan]
    burndown: Burndown
    cost: Cost
    earlier_landings: int  # of earlier sprints, which are left out
    notes: list[Note]
    requests: Sequence[tuple[str, str]] = ()  # each open pull request, with its item's name

    def said(self, kind: str) -> list[Note]:
        return [note for note in self.notes if note.kind == kind]

    @property
    def rejections(self) -> list[Commit]:
        """This sprint's, and the earlier ones whose item it has built again."""
        found = [each.redo_of for each in self.landings if each.redo_of]
        found += [each for each in self.history.commits if each.outcome == CommitOutcome.REJECTED]
        unique = {commit.id: commit for commit in found}
        return sorted(unique.values(), key=lambda commit: commit.time, reverse=True)

    @property
    def risky(self) -> list[LandedChange]:
        return [landing for landing in self.landings if landing.is_risky]

    @property
    def setbacks(self) -> list[FiringSpan]:
        return [run for run in self.runs if run.outcome in SETBACKS]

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
        if not self.landings:
            waiting = f", with {count(len(self.requests), 'pull request')} open"
            return f"Nothing has landed{waiting if self.requests else ''}."
        standing = [each.commit for each in self.landings if not each.undone_by]
        items = len({(each.sprint, each.item_id) for each in standing if not each.is_loop})
        loops = sum(commit.is_loop for commit in standing)
        landed = [count(items, "item")] if items or not loops else []
        landed += [count(loops, "loop firing")] if loops else []
        parts = [f"{' and '.join(landed)} landed"]
        undone = Counter(each.outcome for each in self.landings if each.undone_by)
        parts += [f"{number:,} {outcome}" for outcome, number in sorted(undone.items())]
        if (left := self.burndown.left) is not None:
            parts.append(f"{left:,} left" if left else "none left")
        return f"{', '.join(parts)}."

    @property
    def setback_counts(self) -> list[str]:
        tally = Counter(run.outcome for run in self.setbacks)
        return [f"{tally[outcome]:,} {outcome}" for outcome in SETBACKS if tally[outcome]]


def gather(whole: History, found: list[Finding], *, is_whole: bool = False) -> Overview:
    history, found = (whole, found) if is_whole else _latest_sprint(whole, found)
    backlog = findings.backlog_path(history)
    reviewed = landings.review(history, found, backlog, landings.redos(whole))
    fired = runs.gather(history, reviewed)
    return Overview(
        history=history,
        findings=sorted(found, key=lambda finding: finding.kind not in FAILING),
        landings=reviewed,
        runs=fired,
        holds=runs.holds(history),
        burndown=burndown.measure(history, reviewed, backlog),
        cost=runs.total_cost(fired),
        earlier_landings=len(whole.landings) - len(history.landings),
        notes=_notes(history),
    )


def with_shared_state(overview: Overview, sprint: StoredSprint) -> Overview:
    """Correct it for the items, ticks and questions that are not in the backlog's file."""
    backlog = read_view_if_any(sprint).backlog
    burndown = replace(overview.burndown, parked=backlog.in_state(ItemState.PARKED))
    if burndown.steps and not overview.history.revisions:
        left = (burndown.steps[-1][0], sum(item.unfinished for item in backlog.items))
        burndown = replace(burndown, steps=[*burndown.steps[:-1], left], is_whole=True)
    delivered = {key: x for key, x in deliveries.pending(sprint).items() if deliveries.is_open(x)}
    waiting = (item for item in backlog.items if item.key.id in delivered)
    requests = [(delivered[item.key.id].request, item.name) for item in waiting]
    return replace(overview, burndown=burndown, requests=requests)


def _notes(history: History) -> list[Note]:
    firings = list(history.firings.values())
    if history.revisions:
        in_range = {commit.firing for commit in history.commits}
        firings = [record for record in firings if record.id in in_range]
    return notes.gather(firings, history.items, firings[0].id) if firings else []


def _latest_sprint(history: History, found: list[Finding]) -> tuple[History, list[Finding]]:
    """Narrow the history to its latest sprint. Only local records say where an earlier one ended.

    A range stays as it was given, and a finding that fails `--check` is never left out.
    """
    if history.revisions or not (first := _first_firing(history)):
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


def _first_firing(history: History) -> FiringRecord | None:
    """The first firing of an item after ALL CLEAR. Rejecting or revising one begins none."""
    ends = [each.time for each in history.messages if each.kind == MessageKind.ALL_CLEAR]
    firings = [r for r in history.firings.values() if r.kind in (TaskKind.ITEM, TaskKind.REVERT)]
    for end in sorted(ends, reverse=True):
        following = next((each for each in firings if each.started > end), None)
        if following and not (following.reverts or following.revises):
            return following
    return None
