"""Prepare landings for review: collect what each changed, and put the risky ones first."""

import re
from collections import defaultdict
from dataclasses import dataclass

from sprint.backlog.model import is_plan
from sprint.branch import trailers
from sprint.branch.trailers import CommitOutcome
from sprint.firing.gate import risks
from sprint.report import diffs, excerpts
from sprint.report.diffs import FileChange, Patch
from sprint.report.excerpts import Excerpt
from sprint.report.history import Commit, History
from sprint.results import FAILING, Finding
from sprint.store.records import FiringRecord

LARGE = 400  # changed lines

# Matches more than `risks.weakened_tests` does. Landings that do not match skip its git call.
_MAY_WEAKEN_TESTS = re.compile(
    r"^(?:deleted file|rename from|-(?!-- ).*(?:test|\bit[( ])"
    r"|\+.*(?:skip|xfail|\.only|\.todo|\bxit|xdescribe|ignore|disabled))",
    re.MULTILINE | re.IGNORECASE,
)


@dataclass
class LandedChange:
    commit: Commit
    files: list[Excerpt]  # all but the backlog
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
        return sum(file.change.added for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.change.removed for file in self.files)

    @property
    def concerns(self) -> list[str]:
        """The reasons to review this landing first, other than its flags."""
        retried = [f"attempt {self.attempt}"] if self.attempt > 1 else []
        large = ["large"] if self.added + self.removed >= LARGE else []
        denied = ["denied tools"] if self.record and self.record.denials else []
        repaired = ["repaired"] if self.record and self.record.repairs else []
        return [*self.findings, *retried, *denied, *repaired, *large]

    @property
    def is_risky(self) -> bool:
        return not self.undone_by and bool(self.flags or self.concerns)


def review(
    history: History, found: list[Finding], backlog: str, redone: dict[str, Commit]
) -> list[LandedChange]:
    """The risky landings, worst first; then the others, newest first."""
    commits = {commit.id: commit for commit in reversed(history.landings)}
    changes = diffs.file_changes(history.git, commits)
    kinds, undone = _kinds_by_commit(found), history.reverts()
    landings = []
    for patch in diffs.patches(history.git, list(commits)):
        commit, changed = commits[patch.commit], changes.get(patch.commit, [])
        files = excerpts.of_patch(patch, changed)
        files = [file for file in files if not is_plan(file.change.path, backlog)]
        record = history.record_of(commit)
        weakened = _weakened_tests(history, record, patch, changed)
        files = excerpts.flagged_first(files, {risk.path for risk in weakened})
        landing = LandedChange(
            commit=commit,
            files=excerpts.within(files, excerpts.MAX_LANDING_LINES),
            flags=[*dict.fromkeys([*(record.flags if record else ()), *risks.describe(weakened)])],
            findings=sorted(kinds[commit.id]),
            undone_by=undone.get(commit.id),
            record=record,
            redo_of=redone.get(commit.id),
        )
        landings.append(landing)
    landings.sort(key=_risk, reverse=True)
    _apply_page_limit(landings)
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


def _risk(landing: LandedChange) -> tuple[int, ...]:
    if not landing.is_risky:
        return ()
    is_duplicate = any(kind in FAILING for kind in landing.findings)
    size = landing.added + landing.removed
    return bool(landing.flags), is_duplicate, landing.attempt, bool(landing.findings), size


def _weakened_tests(
    history: History, record: FiringRecord | None, patch: Patch, changed: list[FileChange]
) -> list[risks.Risk]:
    if patch.is_whole and not _MAY_WEAKEN_TESTS.search(patch.text):
        return []
    paths = [path for file in changed for path in (file.path, file.old_path) if path]
    passed = bool(record and record.old_tests == "pass")
    return risks.weakened_tests(history.git, patch.commit, paths, old_tests_pass=passed)


def _kinds_by_commit(found: list[Finding]) -> dict[str, set[str]]:
    kinds: dict[str, set[str]] = defaultdict(set)
    for finding in found:
        if finding.kind in (*FAILING, "overlap"):
            for commit in finding.commits:
                kinds[commit].add(finding.kind)
    return kinds


def _apply_page_limit(landings: list[LandedChange]) -> None:
    room = excerpts.MAX_PAGE_LINES
    for landing in landings:
        landing.files = excerpts.within(landing.files, room)
        room -= sum(len(file.lines) for file in landing.files)
