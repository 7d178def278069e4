"""The firings that did not land, each with its output and the change that it tried."""

from dataclasses import dataclass, field

from sprint.report import diffs, excerpts
from sprint.report.excerpts import Excerpt
from sprint.report.history import History
from sprint.report.runs import SETBACKS, FiringSpan
from sprint.store.records import FiringRecord

MAX_DETAILED = 100
MAX_LINES = 10_000  # of all their diffs


@dataclass
class Failure:
    record: FiringRecord
    is_detailed: bool  # older ones have only their cause
    landed_as: str  # the commit, if a later firing landed the item
    files: list[Excerpt] = field(default_factory=list)


def gather(history: History, runs: list[FiringSpan]) -> list[Failure]:
    """Those whose item has not landed since come first; otherwise the newest do."""
    landed: dict[str, str] = {}
    found = []
    for run in reversed(runs):
        if run.commit:
            landed[run.item_id] = "" if run.is_loop else run.commit
        elif run.outcome in SETBACKS and (record := history.firings.get(run.firing or 0)):
            found.append((record, landed.get(run.item_id, "")))
    found.sort(key=lambda pair: bool(pair[1]))
    failures = [Failure(r, n < MAX_DETAILED, commit) for n, (r, commit) in enumerate(found)]
    _add_diffs(history, [each for each in failures if each.is_detailed and each.record.work])
    return failures


def _add_diffs(history: History, failures: list[Failure]) -> None:
    """Kept work is deleted after a while, and another clone's may never have come here."""
    works = diffs.existing(history.git, (failure.record.work for failure in failures))
    changes = diffs.file_changes(history.git, works)
    files = {}
    for patch in diffs.patches(history.git, works):
        whole = excerpts.of_patch(patch, changes.get(patch.commit, []))
        files[patch.commit] = excerpts.within(whole, excerpts.MAX_LANDING_LINES)
    room = MAX_LINES
    for failure in failures:
        failure.files = excerpts.within(files.get(failure.record.work, []), room)
        room -= sum(len(file.lines) for file in failure.files)
