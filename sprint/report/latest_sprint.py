"""Narrow a history to its latest sprint. Only local records say where an earlier one ended."""

from dataclasses import replace

from sprint.report.history import History
from sprint.results import FAILING, Finding
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import FiringRecord, TaskKind


def narrow(history: History, found: list[Finding]) -> tuple[History, list[Finding]]:
    """A range stays as it was given, and a finding that fails `--check` is never left out."""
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
    """The first firing of an item after ALL CLEAR. A rejection reopens the same sprint instead."""
    ends = [each.time for each in history.messages if each.kind == MessageKind.ALL_CLEAR]
    firings = [r for r in history.firings.values() if r.kind in (TaskKind.ITEM, TaskKind.REVERT)]
    for end in sorted(ends, reverse=True):
        following = next((each for each in firings if each.started > end), None)
        if following and not following.reverts:
            return following
    return None
