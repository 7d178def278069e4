"""Find firings that overlapped or overran their interval, and missing firings and runs."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, pairwise, takewhile

from sprint.branch import trailers
from sprint.report import diffs
from sprint.report.history import Commit, History
from sprint.results import Finding, FindingKind
from sprint.schedule import expression
from sprint.store.records import FiringRecord
from sprint.system.clock import format_time
from sprint.system.errors import SprintError
from sprint.system.text import count, one_line

_LATENESS = timedelta(seconds=59)  # a scheduled run is on time within its minute
_MAX_COUNTED = 1000

_Span = tuple[datetime, datetime, Commit]


def overlaps(history: History, backlogs: set[str]) -> Iterator[Finding]:
    spans = _concurrent(_spans(history))
    changed = diffs.changed_files(history.git, (commit.id for _, _, commit in spans))
    running: dict[str, list[_Span]] = {}  # by file
    for span in spans:
        start, _, commit = span
        shared: dict[str, tuple[Commit, list[str]]] = {}
        for file in sorted(set(changed.get(commit.id, ())) - backlogs):
            running[file] = [other for other in running.get(file, ())[-64:] if other[1] > start]
            for _, _, other in running[file]:
                shared.setdefault(other.id, (other, []))[1].append(file)
            running[file].append(span)
        for other, files in shared.values():
            both = one_line(", ".join(files), 120)
            text = f"{other.label} and {commit.label} ran at the same time and both changed {both}"
            yield Finding(FindingKind.OVERLAP, [other.id, commit.id], text)


def overruns(history: History) -> Iterator[Finding]:
    """Find skipped runs, from local records if there are any, else from the landings' schedules."""
    skipped = Counter(firing for run in history.scheduled_runs for firing in run.skipped_for)
    spans = _spans(history)
    for (start, end, commit), following in zip(spans, (*spans[1:], None), strict=False):
        ran_alone = following is None or following[0] >= end
        if ran_alone and commit.firing is not None and commit.firing not in history.firings:
            skipped[commit.firing] = len(_due(commit.trailers.get(trailers.SCHEDULE), start, end))
    landed = {commit.firing: [commit.id] for commit in history.landings}
    for firing, runs in sorted((+skipped).items()):
        text = f"firing {firing} outlasted the interval, and {count(runs, 'tick')} passed unused"
        yield Finding(FindingKind.OVERRUN, landed.get(firing, []), text)


def missing_ids(history: History) -> Iterator[Finding]:
    seen = {commit.firing: commit for commit in history.commits if commit.firing is not None}
    low, high = min(seen, default=0), max(seen, default=0)
    records = history.firings | history.elsewhere
    known = sorted({*seen, *(firing for firing in records if low < firing < high)})
    for before, after in pairwise(known):
        if after - before > 1:
            first, last = before + 1, after - 1
            which = f"firing {first}" if first == last else f"firings {first} to {last}"
            text = f"{which} never landed, and no end is on record here"
            commits = [seen[firing].id for firing in (before, after) if firing in seen]
            _, end = _times(seen.get(before) or records[before])
            start, _ = _times(seen.get(after) or records[after])
            yield Finding(FindingKind.GAP, commits, text, (min(end, start), start))


def _times(firing: Commit | FiringRecord) -> tuple[datetime, datetime]:
    if isinstance(firing, Commit):
        return firing.started or firing.time, firing.finished or firing.time
    return firing.started, firing.finished or firing.started


def missed_runs(history: History) -> Iterator[Finding]:
    for before, after in pairwise(history.scheduled_runs):
        if before.since == after.since:
            yield from _missed(before.expression, before.time, after.time, [])
    for (_, end, first), (start, _, second) in pairwise(_spans(history)):
        schedule = first.trailers.get(trailers.SCHEDULE)
        is_next = first.firing is not None and second.firing == first.firing + 1
        same_schedule = schedule == second.trailers.get(trailers.SCHEDULE)
        if is_next and same_schedule and first.firing not in history.firings:
            yield from _missed(schedule, end, start, [first.id, second.id])


def _missed(
    schedule: str | None, start: datetime, end: datetime, commits: list[str]
) -> Iterator[Finding]:
    if due := _due(schedule, start, end - _LATENESS):
        missed = count(len(due), "expected tick") + (" or more" if len(due) == _MAX_COUNTED else "")
        text = f"{missed} from {format_time(due[0])} on never came"
        yield Finding(FindingKind.GAP, commits, text, (due[0], end))


def _due(schedule: str | None, start: datetime, end: datetime) -> list[datetime]:
    if not schedule or end.replace(second=0, microsecond=0) <= start:
        return []
    try:
        times = expression.parse(schedule).after(start)
    except SprintError:
        return []
    return list(islice(takewhile(lambda time: time < end, times), _MAX_COUNTED))


def _concurrent(spans: list[_Span]) -> list[_Span]:
    """The spans that overlap another span in time."""
    found: dict[str, _Span] = {}
    longest = None
    for span in spans:
        if longest and span[0] < longest[1]:
            found |= {longest[2].id: longest, span[2].id: span}
        longest = span if not longest or span[1] > longest[1] else longest
    return list(found.values())


def _spans(history: History) -> list[_Span]:
    spans = [(c.started, c.finished, c) for c in history.landings if c.started and c.finished]
    return sorted(spans, key=lambda span: span[0])
