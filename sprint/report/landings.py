"""Prepare landings for review: what each changed, and what is doubtful about it."""

import re
from collections import defaultdict

from msgspec import Struct

from sprint.backlog.model import is_plan
from sprint.branch import trailers
from sprint.branch.trailers import CommitOutcome
from sprint.firing.gate import risks
from sprint.report import diffs
from sprint.report.diffs import FileChange
from sprint.report.history import Commit, History
from sprint.results import FAILING, Finding
from sprint.store.records import FiringRecord, TaskKind
from sprint.system.patterns import regex

LARGE = 400  # changed lines

# Matches more than `risks.weakened_tests` does. Landings that do not match skip its git call.
_MAY_WEAKEN_TESTS = regex(
    r"^(?:deleted file|rename from|-(?!-- ).*(?:test|\bit[( ])"
    r"|\+.*(?:skip|xfail|\.only|\.todo|\bxit|xdescribe|ignore|disabled))",
    re.MULTILINE | re.IGNORECASE,
)


class LandedChange(Struct):
    commit: Commit
    files: list[FileChange]  # all but the backlog
    flags: list[str]
    findings: list[str]  # the kinds that name it as a duplicate or an overlap
    undone_by: Commit | None
    record: FiringRecord | None
    redo_of: Commit | None  # the rejection that made it necessary

    @property
    def outcome(self) -> str:
        return self.undone_by.way_of_undoing if self.undone_by else "landed"

    @property
    def attempt(self) -> int:
        value = self.commit.trailers.get(trailers.ATTEMPT, "")
        return int(value) if re.fullmatch("[0-9]{1,9}", value) else 1

    @property
    def evidence(self) -> str:
        """Empty where the report has only git log."""
        return self.record.evidence if self.record else ""

    @property
    def added(self) -> int:
        return sum(file.added for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.files)

    @property
    def concerns(self) -> list[str]:
        """What a reviewer may want to know of it, other than its flags."""
        retried = [f"attempt {self.attempt}"] if self.attempt > 1 else []
        large = ["large"] if self.added + self.removed >= LARGE else []
        denied = ["denied tools"] if self.record and self.record.denials else []
        repaired = ["repaired"] if self.record and self.record.repairs else []
        return [*self.findings, *retried, *denied, *repaired, *large]

    @property
    def is_duplicate(self) -> bool:
        return any(kind in FAILING for kind in self.findings)


def review(
    history: History, found: list[Finding], backlog: str, redone: dict[str, Commit]
) -> list[LandedChange]:
    """Return the landings, oldest first."""
    changes = diffs.file_changes(history.git, (commit.id for commit in history.landings))
    kinds, undone = _kinds_by_commit(found), history.reverts()
    weakened = _weakened_tests(history, changes)
    landings = []
    for commit in history.landings:
        record = history.record_of(commit)
        flags = [*(record.flags if record else ()), *weakened.get(commit.id, ())]
        landing = LandedChange(
            commit=commit,
            files=[file for file in changes.get(commit.id, []) if not is_plan(file.path, backlog)],
            flags=[*dict.fromkeys(flags)],
            findings=sorted(kinds[commit.id]),
            undone_by=undone.get(commit.id),
            record=record,
            redo_of=redone.get(commit.id),
        )
        landings.append(landing)
    return landings


def redos(history: History) -> dict[str, Commit]:
    """Map each landing of an item that had been rejected to that rejection."""
    rejected: dict[str, Commit] = {}
    found = {}
    for commit in history.commits:
        if commit.outcome == CommitOutcome.REJECTED:
            rejected[commit.item_id] = commit
        elif commit.is_landing and not commit.is_loop and commit.item_id in rejected:
            found[commit.id] = rejected.pop(commit.item_id)
    return found


def _weakened_tests(history: History, changes: dict[str, list[FileChange]]) -> dict[str, list[str]]:
    """Flags by commit, for the landings of which no record says what the gate found."""
    records = {commit.id: history.record_of(commit) for commit in history.landings}
    unscreened = [key for key, r in records.items() if not (r and r.kind == TaskKind.ITEM)]
    found = {}
    for patch in diffs.patches(history.git, unscreened):
        if patch.is_whole and not _MAY_WEAKEN_TESTS.search(patch.text):
            continue
        files, record = changes.get(patch.commit, []), records[patch.commit]
        paths = [path for file in files for path in file.paths]
        passed = bool(record and record.old_tests == "pass")
        weakened = risks.weakened_tests(history.git, patch.commit, paths, old_tests_pass=passed)
        found[patch.commit] = risks.describe(weakened)
    return found


def _kinds_by_commit(found: list[Finding]) -> dict[str, set[str]]:
    kinds: dict[str, set[str]] = defaultdict(set)
    for finding in found:
        if finding.kind in (*FAILING, "overlap"):
            for commit in finding.commits:
                kinds[commit].add(finding.kind)
    return kinds
