"""Find items, firing IDs, patches and ALL CLEARs that occur twice in a history."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from sprint.branch import trailers
from sprint.report import diffs
from sprint.report.history import Commit, History
from sprint.results import Finding, FindingKind
from sprint.settings.message_kinds import MessageKind
from sprint.system.clock import format_time
from sprint.system.patterns import regex
from sprint.system.text import one_line

_FEATURE = regex(r"feat\([^()]+\)!?: ")
_REOPENINGS = ("reopened", "rejected")


def items(history: History) -> Iterator[Finding]:
    by_item: dict[str, Commit] = {}
    by_subject: dict[str, Commit] = {}
    reverted: set[str] = set()
    for commit in history.commits:
        reverted.update(commit.reverts)
        item = f"{commit.sprint}/{commit.item_id}"
        if commit.outcome in _REOPENINGS:
            by_item.pop(item, None)
        earlier = None
        if commit.is_landing and not commit.is_loop:
            earlier, by_item[item] = by_item.get(item), commit
        if _FEATURE.match(commit.subject):
            twin, by_subject[commit.subject] = by_subject.get(commit.subject), commit
            if twin and not (twin.item and commit.item):  # trailers tell equal subjects apart
                earlier = earlier or twin
        if earlier and earlier.id not in reverted and not _redoes(commit, earlier):
            what = one_line(commit.item or commit.subject, 60)
            yield _twice(FindingKind.DUPLICATE_ITEM, earlier, commit, f"{what} landed twice")


def firings(history: History) -> Iterator[Finding]:
    seen: dict[int | None, Commit] = {}
    for commit in history.landings:
        first = seen.setdefault(commit.firing, commit)
        if first is not commit and commit.firing is not None:
            text = f"firing {commit.firing} is on two landings, {first.item} and {commit.item}"
            yield Finding(FindingKind.DUPLICATE_FIRING, [first.id, commit.id], text)


def patches(history: History, backlogs: set[str]) -> Iterator[Finding]:
    """Find patches that were applied twice with no revert between.

    A revert is a commit that says it is one, or one whose patch is the exact reverse.
    """
    forward = diffs.patch_ids(history.git, (commit.id for commit in history.commits), backlogs)
    repeated = {patch for patch, times in Counter(forward.values()).items() if times > 1}
    suspects = [commit for commit, patch in forward.items() if patch in repeated]
    backward = diffs.patch_ids(history.git, suspects, backlogs, reverse=True) if suspects else {}
    undoes = {patch: forward[commit] for commit, patch in backward.items()}
    standing: dict[str, Commit] = {}
    for commit in history.commits:
        patch = forward.get(commit.id, "")
        for undone in (undoes.get(patch), *map(forward.get, commit.reverts)):
            standing.pop(undone or "", None)
        if patch in repeated:
            earlier, standing[patch] = standing.get(patch), commit
            if earlier and not _redoes(commit, earlier):
                what = "the same patch was applied twice"
                yield _twice(FindingKind.DUPLICATE_PATCH, earlier, commit, what)


def all_clears(history: History) -> Iterator[Finding]:
    kind, what = FindingKind.REPEATED_ALL_CLEAR, "ALL CLEAR came twice"
    earlier: Commit | None = None
    for commit in history.commits:
        is_work = commit.is_landing or _FEATURE.match(commit.subject)
        if commit.outcome == "all-clear" or ("ALL CLEAR" in commit.subject and not is_work):
            if earlier:
                yield _twice(kind, earlier, commit, what)
            earlier = commit
        elif is_work:
            earlier = None
    for first, second in pairwise(m for m in history.messages if m.kind == MessageKind.ALL_CLEAR):
        if first.sprint == second.sprint:
            times = f"at {format_time(first.time)} and {format_time(second.time)}"
            yield Finding(kind, [], f"{what}: {times}")


def _redoes(commit: Commit, earlier: Commit) -> bool:
    """The runner knew of the earlier landing, and a person had reopened the item."""
    return commit.trailers.get(trailers.REDO) == str(earlier.firing)


def _twice(kind: FindingKind, first: Commit, second: Commit, what: str) -> Finding:
    return Finding(kind, [first.id, second.id], f"{what}: {first.label} and {second.label}")
