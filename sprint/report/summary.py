"""The landings and findings of a history, as `sprint report --json` and the API give them."""

from sprint import results
from sprint.branch import trailers
from sprint.report.history import Commit, History
from sprint.results import Finding, LandedFiring


def summarise(history: History, found: list[Finding]) -> results.Report:
    return results.Report([_landed(commit) for commit in history.landings], found)


def _landed(commit: Commit) -> LandedFiring:
    return LandedFiring(
        id=commit.firing,
        item=commit.item,
        commit=commit.id,
        subject=commit.subject,
        outcome=commit.outcome,
        started=commit.started,
        finished=commit.finished,
        agent=commit.trailers.get(trailers.AGENT),
        usd=commit.usd,
    )
