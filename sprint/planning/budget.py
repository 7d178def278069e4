"""What has been spent, against what may be."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from msgspec import structs

from sprint.settings.schema import Budget, Limit
from sprint.store.records import Hold, HoldKind, Spend
from sprint.store.stored_sprint import StoredSprint


@dataclass(frozen=True)
class Account:
    name: str
    limit: Limit
    spend: Spend
    renews: datetime | None = None

    @property
    def spent(self) -> str:
        """The reason to stop, if there is one."""
        for unit in ("usd", "tokens", "firings"):
            limit, used = getattr(self.limit, unit), getattr(self.spend, unit)
            if limit and used and round(used, 6) >= limit:
                return f"budget.{self.name}.{unit} is spent ({round(used, 4):,} of {limit:,})"
        return ""


def item_account(sprint: StoredSprint, budget: Budget, item_id: str) -> list[Account]:
    if budget.item == Limit():
        return []
    first = sprint.state.item(item_id).counted_from
    return [Account("item", budget.item, sprint.state.spend(first, item_id))]


def shared_accounts(sprint: StoredSprint, budget: Budget) -> list[Account]:
    counted_from, accounts = sprint.repo.state.usage.get().budget_from, []
    if budget.sprint != Limit():
        first = max(sprint.state.progress.get().first_firing, counted_from)
        accounts.append(Account("sprint", budget.sprint, sprint.state.spend(first)))
    if budget.day != Limit():
        today = sprint.clock().astimezone().date()
        start, end = (datetime.combine(today + timedelta(n), time()).astimezone() for n in (0, 1))
        spend = sprint.repo.state.spend(counted_from, during=(start, end))
        accounts.append(Account("day", budget.day, spend, end))
    return accounts


def hold(sprint: StoredSprint, budget: Budget) -> Hold | None:
    for account in shared_accounts(sprint, budget):
        if account.spent:
            reason = f"{account.spent}; raise it, or run `sprint resume` to count afresh"
            return Hold(HoldKind.BUDGET, reason, account.renews)
    return None


def is_spent(sprint: StoredSprint, budget: Budget, item_id: str) -> bool:
    """Whether a firing that is under way has no money or tokens left for another run."""
    accounts = item_account(sprint, budget, item_id) + shared_accounts(sprint, budget)
    return any(replace(a, spend=structs.replace(a.spend, firings=0)).spent for a in accounts)


def usd_left(sprint: StoredSprint, budget: Budget, item_id: str) -> float | None:
    accounts = item_account(sprint, budget, item_id) + shared_accounts(sprint, budget)
    left = [a.limit.usd - (a.spend.usd or 0) for a in accounts if a.limit.usd]
    return max(round(min(left), 4), 0.0001) if left else None
