"""What each item cost. A cost that was not reported is unknown, never 0."""

from dataclasses import dataclass

from sprint.planning.budget import dollars
from sprint.report.runs import Run


@dataclass(frozen=True)
class Cost:
    usd: float | None
    unpriced: int  # firings whose agent reported no cost, or not all of it

    def __str__(self) -> str:
        if self.usd is None:
            return "unknown"
        return f"{dollars(self.usd)} + unknown" if self.unpriced else dollars(self.usd)


@dataclass(frozen=True)
class ItemCost:
    last: Run
    firings: int
    cost: Cost


def total(runs: list[Run]) -> Cost:
    known = [run.usd for run in runs if run.usd is not None]
    unpriced = sum(run.is_charged and (run.usd is None or run.cost_is_incomplete) for run in runs)
    return Cost(sum(known) if known else None, unpriced)


def by_item(runs: list[Run]) -> list[ItemCost]:
    """The most expensive first. All the firings of one loop count as one item."""
    grouped: dict[str, list[Run]] = {}
    for run in runs:
        grouped.setdefault(run.item_id, []).append(run)
    costs = [
        ItemCost(each[-1], len(each), total(each))
        for each in grouped.values()
        if any(run.is_charged for run in each)
    ]
    return sorted(costs, key=lambda item: (item.cost.usd is None, -(item.cost.usd or 0)))
