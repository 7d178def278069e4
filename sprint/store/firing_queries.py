"""Reading the records of firings: those of the whole repository, or of one sprint."""

import math
from datetime import datetime

from sprint.store.database import Database
from sprint.store.records import FiringRecord, Spend

_OUTCOME = "json_extract(data, '$.outcome')"
_KIND = "coalesce(json_extract(data, '$.kind'), kind_from_loop(json_extract(data, '$.loop')))"
_FIRINGS = "firings WHERE coalesce(coalesce(json_extract(data, '$.sprint'), '') = ?, true)"


class FiringQueries:
    def __init__(self, database: Database, sprint: str | None) -> None:
        """`sprint` is a sprint's key, or None for all of them."""
        self.database, self._sprint = database, sprint

    def firings(self, first: int = 0) -> list[FiringRecord]:
        return self._load("id >= ? ORDER BY id", first)

    def firings_of(self, item_id: str, last: int = 20) -> list[FiringRecord]:
        return self._load("item_id = ? ORDER BY id DESC LIMIT ?", item_id, last)[::-1]

    def has_fired(self, *, items: bool) -> bool:
        """Whether there is a firing of an item, or else of any other kind of task."""
        return bool(self._load(f"({_KIND} = 'item') = ? LIMIT 1", items))

    def running_firings(self) -> list[FiringRecord]:
        return self._load(f"{_OUTCOME} = 'running'")

    def last_landed_item(self) -> FiringRecord | None:
        found = self._load(f"{_OUTCOME} = 'landed' AND {_KIND} = 'item' ORDER BY id DESC LIMIT 1")
        return next(iter(found), None)

    def landed_since(self, time: datetime | None) -> list[FiringRecord]:
        is_later = "julianday(json_extract(data, '$.finished')) > coalesce(julianday(?), 0)"
        return self._load(f"{_OUTCOME} = 'landed' AND {is_later}", time and time.isoformat())

    def spend(
        self, first: int = 0, item_id: str = "", during: tuple[datetime, datetime] | None = None
    ) -> Spend:
        """What firings cost. One that met a hold is paid for, but is not counted as a firing."""
        start, end = [time.timestamp() for time in during] if during else (0, math.inf)
        query = f"""SELECT sum(json_extract(data, '$.usd')), sum(json_extract(data, '$.tokens')),
                total({_OUTCOME} != 'held'),
                total(json_extract(data, '$.called') AND {_OUTCOME} != 'running'
                    AND (json_extract(data, '$.usd') IS NULL
                        OR json_extract(data, '$.cost_is_incomplete')))
            FROM {_FIRINGS} AND id >= ? AND started >= ? AND started < ? AND ? IN ('', item_id)"""
        values = (self._sprint, first, start, end, item_id)
        usd, tokens, firings, unpriced = self.database.run(query, *values)[0]
        return Spend(usd, tokens, int(firings), int(unpriced))

    def _load(self, condition: str, *values: object) -> list[FiringRecord]:
        query = f"{_FIRINGS} AND {condition}"
        return self.database.load(FiringRecord, query, self._sprint, *values)
