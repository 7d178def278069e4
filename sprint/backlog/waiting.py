"""Which items must wait for others, by `needs` and by the backlog's order."""

import graphlib
from itertools import groupby

from sprint.backlog.model import Item, ItemState, Key, Order
from sprint.backlog.written_needs import Index, looks_like_an_id
from sprint.system.errors import BacklogError

Needed = dict[Key, list[Item]]  # for each unfinished item, those that it needs and are not done


def mark_waiting(items: list[Item], order: Order) -> list[tuple[Item, str]]:
    """Turn open items that must wait into waiting ones. Returns warnings about items."""
    for item in items:
        for test in item.tests:
            test.state, test.reason = ItemState.WAITING, f"for {item.name}, and lands with it"
    carried = {test.key for item in items for test in item.tests}
    stages = _stages([item for item in items if item.key not in carried], order)
    needs = _Needs(items, stages)
    for number, stage in enumerate(stages):
        for item in stage:
            blockers = needs.needed.get(item.key) or (stages[number - 1][:1] if number else [])
            if blockers and item.state == ItemState.OPEN:
                item.state = ItemState.WAITING
                item.reason = f"for {', '.join(map(_describe, blockers))}"
    return needs.warnings


def dependents(items: list[Item], item: Item, order: Order) -> list[Item]:
    """The items that need this one, directly or indirectly, or that `order` puts after it."""
    found, names = {item.key}, _spellings(item)
    candidates = [other for other in items if other.state != ItemState.SKIPPED]
    later = {other.key for other in items[items.index(item) + 1 :]}

    def follows(other: Item) -> bool:
        is_later_stage = order == "strict" or (
            order == "sections" and _section(other) != _section(item)
        )
        needs = (name.casefold() for name in (*other.needs, *other.written_needs))
        return (is_later_stage and other.key in later) or not names.isdisjoint(needs)

    while new := [other for other in candidates if other.key not in found and follows(other)]:
        found |= {other.key for other in new}
        names |= {spelling for other in new for spelling in _spellings(other)}
    return [other for other in candidates if other.key in found and other is not item]


class _Needs:
    """A name means an item of the same file, or else one of any file."""

    def __init__(self, items: list[Item], stages: list[list[Item]]) -> None:
        self.needed: Needed = {}
        self.warnings: list[tuple[Item, str]] = []
        self._awaited: set[Key] = set()
        self._everywhere = Index(items)
        by_file = groupby(items, key=lambda item: item.file)
        self._in_file = {file: Index(group) for file, group in by_file}
        self._stage = {item.key: n for n, stage in enumerate(stages) for item in stage}
        self._carrier = {test.key: item for item in items for test in item.tests}
        unfinished = [item for item in items if item.key in self._stage]
        for item in unfinished:
            for name in (*item.needs, *(name for test in item.tests for name in test.needs)):
                self._add(item, name)
        _refuse_cycles(items, self.needed)
        for item in unfinished:
            for name in item.written_needs:
                self._add_written(item, name)

    def _add(self, item: Item, name: str) -> None:
        matches = self._in_file[item.file].named(name) or self._everywhere.named(name)
        if len(matches) != 1:
            self._warn_of_name(item, name, matches)
        elif other := self._to_wait_for(item, matches[0]):
            if self._is_in_later_stage(other, item):
                raise BacklogError(
                    f"{item.file}:{item.line}: a cycle: {item.name} needs {other.name}, which "
                    f"waits for it under the `order` setting; move {other.name} up"
                )
            self._wait(item, other)

    def _add_written(self, item: Item, name: str) -> None:
        matches = self._in_file[item.file].meant_by(name, item) or self._everywhere.named(name)
        if len(matches) != 1:
            if looks_like_an_id(name):
                self._warn_of_name(item, name, matches)
        elif (other := self._to_wait_for(item, matches[0])) and other is not item:
            if self._is_in_later_stage(other, item) or self._leads_to(other, item):
                self.warnings.append((item, f"needs `{name}`, which would make a cycle; ignored"))
            else:
                self._wait(item, other)

    def _wait(self, item: Item, other: Item) -> None:
        known = self.needed.setdefault(item.key, [])
        known += [other] * all(other is not each for each in known)
        self._awaited.add(other.key)

    def _to_wait_for(self, item: Item, other: Item) -> Item | None:
        """Tests that land with a later item cannot be waited for by those before it."""
        if carrier := self._carrier.get(other.key):
            return None if item.file == carrier.file and item.line <= carrier.line else carrier
        return None if other.state == ItemState.DONE else other

    def _is_in_later_stage(self, other: Item, item: Item) -> bool:
        return self._stage.get(other.key, 0) > self._stage[item.key]

    def _leads_to(self, start: Item, goal: Item) -> bool:
        seen: set[Key] = set()
        to_visit = [start] if goal.key in self._awaited else []
        while to_visit:
            if (item := to_visit.pop()) is goal:
                return True
            to_visit += self.needed.get(item.key, []) if item.key not in seen else []
            seen.add(item.key)
        return False

    def _warn_of_name(self, item: Item, name: str, matches: list[Item]) -> None:
        found = f"{len(matches)} items" if matches else "no item"
        self.warnings.append((item, f"needs `{name}`, which names {found}; ignored"))


def _spellings(item: Item) -> set[str]:
    return {each.casefold() for each in (item.name, item.title, *item.aliases)}


def _section(item: Item) -> tuple[str, ...]:
    return (item.file, *item.headings)


def _describe(item: Item) -> str:
    return (
        f"{item.name} ({item.state})"
        if item.state in (ItemState.PARKED, ItemState.SKIPPED)
        else item.name
    )


def _refuse_cycles(items: list[Item], needed: Needed) -> None:
    graph = {key: [other.key for other in others] for key, others in needed.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        by_key = {item.key: item for item in items}
        cycle = [by_key[key] for key in reversed(error.args[1])]
        names = " → ".join(item.name for item in cycle)
        raise BacklogError(
            f"{cycle[0].file}:{cycle[0].line}: `needs` form a cycle: {names}; remove one of them"
        ) from None


def _stages(items: list[Item], order: Order) -> list[list[Item]]:
    """The unfinished items in groups, each of which waits for the one before."""
    unfinished = [item for item in items if item.unfinished]
    if order == "strict":
        return [[item] for item in unfinished]
    if order == "sections":
        return [list(stage) for _, stage in groupby(unfinished, key=_section)]
    return [unfinished]
