"""Which items must wait for others, by `needs` and by the backlog's order."""

import graphlib
from itertools import groupby

from sprint.backlog.model import Item, ItemState, Order
from sprint.system.errors import BacklogError


def mark_waiting(items: list[Item], order: Order, origin: str) -> list[tuple[int, str]]:
    """Turn open items that must wait into waiting ones. Returns warnings with their lines."""
    needed, warnings = _resolve_needs(items)
    _refuse_cycles(items, needed, origin)
    stages = _stages(items, order)
    _refuse_needs_against_order(stages, needed, order, origin)
    for number, stage in enumerate(stages):
        for item in stage:
            blockers = needed.get(item.line) or (stages[number - 1][:1] if number else [])
            if blockers and item.state == ItemState.OPEN:
                item.state, item.reason = (
                    ItemState.WAITING,
                    f"for {', '.join(map(_describe, blockers))}",
                )
    return warnings


def dependents(items: list[Item], item: Item, order: Order) -> list[Item]:
    """The items that need this one, directly or indirectly, or that `order` puts after it."""
    found, names = {item.line}, {item.name.casefold(), item.title.casefold()}
    candidates = [other for other in items if other.state != ItemState.SKIPPED]

    def follows(other: Item) -> bool:
        is_later_stage = order == "strict" or (
            order == "sections" and other.headings != item.headings
        )
        return (is_later_stage and other.line > item.line) or any(
            n.casefold() in names for n in other.needs
        )

    while new := [other for other in candidates if other.line not in found and follows(other)]:
        found |= {other.line for other in new}
        names |= {spelling.casefold() for other in new for spelling in (other.name, other.title)}
    return [other for other in candidates if other.line in found and other is not item]


def _describe(item: Item) -> str:
    return (
        f"{item.name} ({item.state})"
        if item.state in (ItemState.PARKED, ItemState.SKIPPED)
        else item.name
    )


def _resolve_needs(items: list[Item]) -> tuple[dict[int, list[Item]], list[tuple[int, str]]]:
    """Map each unfinished item's line to the items that it needs and that are not done."""
    by_name: dict[str, list[Item]] = {}
    for item in items:
        for spelling in {item.name.casefold(), item.title.casefold()}:
            by_name.setdefault(spelling, []).append(item)
    needed: dict[int, list[Item]] = {}
    warnings = []
    for item in items:
        for name in item.needs if item.unfinished else ():
            matches = by_name.get(name.casefold(), [])
            if len(matches) != 1:
                found = f"{len(matches)} items" if matches else "no item"
                warnings.append((item.line, f"needs `{name}`, which names {found}; ignored"))
            elif matches[0].state != ItemState.DONE:
                needed.setdefault(item.line, []).append(matches[0])
    return needed, warnings


def _refuse_cycles(items: list[Item], needed: dict[int, list[Item]], origin: str) -> None:
    graph = {line: [other.line for other in others] for line, others in needed.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        lines = error.args[1][::-1]
        names = {item.line: item.name for item in items}
        cycle = " → ".join(names[line] for line in lines)
        raise BacklogError(
            f"{origin}:{lines[0]}: `needs` form a cycle: {cycle}; remove one of them"
        ) from None


def _stages(items: list[Item], order: Order) -> list[list[Item]]:
    """The unfinished items in groups, each of which waits for the one before."""
    unfinished = [item for item in items if item.unfinished]
    if order == "strict":
        return [[item] for item in unfinished]
    if order == "sections":
        return [list(stage) for _, stage in groupby(unfinished, key=lambda item: item.headings)]
    return [unfinished]


def _refuse_needs_against_order(
    stages: list[list[Item]], needed: dict[int, list[Item]], order: Order, origin: str
) -> None:
    for stage in stages:
        for item in stage:
            for other in needed.get(item.line, ()):
                if other.unfinished and other.line > stage[-1].line:
                    raise BacklogError(
                        f"{origin}:{item.line}: a cycle: {item.name} needs {other.name}, which "
                        f'waits for it under order = "{order}"; move {other.name} up'
                    )
