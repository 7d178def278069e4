"""Dependencies: reading them from prose, and finding which items must wait for others."""

import graphlib
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, groupby

from sprint.backlog.model import Item, ItemState, Key, Order
from sprint.backlog.names import words as words_of
from sprint.system.errors import BacklogError
from sprint.system.patterns import regex

Needed = dict[Key, list[Item]]  # for each unfinished item, those that it needs and are not done
# Dependencies as people and other tools write them, apart from the `needs` directive.
_LABEL = regex(
    r"^[\s*_]*(?:depends[ _-]?on|dependenc(?:y|ies)|blocked[ _-]?by|prerequisites?|requires|needs"
    r"|after)[*_]* ?:[*_\s]*+(.+)",
    re.IGNORECASE | re.MULTILINE,
)
_IN_TITLE = regex(
    r"⛔\ufe0f? ?([\w-]+(?:, ?[\w-]+)*)|\[dependsOn:: ?([^\[\]]+)\]"
    r"|[(\[](?:depends on: ?|deps?: ?|depends: ?|after:? |requires:? |needs:? )([^()\[\]]+)[)\]]"
    r"|(?<![(\w])depends on:? ([^()\[\]]+)",
    re.IGNORECASE,
)
_DEPENDS_ON = regex(r"\(depends on ([^()]+)\)", re.IGNORECASE)
_ALIAS = regex(r"🆔 ?([\w-]+)|\[id:: ?([\w-]+)\]")
_SENTENCE = regex(r"(?i)(.{1,200}?)[*:]* (depends? on|requires?|blocks?|before):? (.{1,200})")
_ID = regex(r"(?:[^\W\d]+[ -]?|#)?(\d+(?:\.\d+)*)[a-z]?\b")
_RANGE = regex(r"(\D*)(\d{1,4}) ?(?:[-–]|to|through) ?[^\W\d]*[ -]?(\d{1,4})")
_SURELY_AN_ID = regex(r"(?:[A-Z]+-?|(?i:tasks?|phases?|steps?) |#)\d+(?:\.\d+)*")
_MAX_RANGE = 200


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
        self._everywhere = _Index(items)
        by_file = groupby(items, key=lambda item: item.file)
        self._in_file = {file: _Index(group) for file, group in by_file}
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
            if _SURELY_AN_ID.fullmatch(name) or self._in_file[item.file].may_mean(name, item):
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
    is_stuck = item.state in (ItemState.PARKED, ItemState.SKIPPED)
    return f"{item.name} ({item.state})" if is_stuck else item.name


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


def aliases(title: str, facts: dict[str, object]) -> list[str]:
    found = ["".join(match) for match in _ALIAS.findall(title)]
    return found + _texts(facts.get("id"))


def depends_on(title: str) -> list[str]:
    listed = ",".join(_DEPENDS_ON.findall(title))
    return [name.strip("` ") for name in re.split(r",| and ", listed) if name.strip("` ")]


def written_needs(title: str, paragraphs: Iterable[str], facts: dict[str, object]) -> list[str]:
    lists = ["".join(match) for match in _IN_TITLE.findall(title)]
    lists += [found for text in paragraphs for found in _LABEL.findall(text)]
    return [name for text in lists for name in _names_in(text)] + _texts(facts.get("dependencies"))


def add_written_needs(items: list[Item], paragraphs: Iterable[str]) -> None:
    """Read sentences such as "T008 blocks T009" that stand apart from the items."""
    index = _Index(items)
    for line in (line for text in paragraphs for line in text.split("\n")):
        if not (sentence := _SENTENCE.match(line)):
            continue
        later, earlier = _names_in(sentence[1]), _names_in(sentence[3])
        if sentence[2].lower().startswith("b"):
            later, earlier = earlier, later
        for item in (item for name in later for item in index.named(name)):
            item.written_needs += [name for name in earlier if index.named(name)]


def _names_in(text: str) -> list[str]:
    """The names in a list, without remarks, and with ranges spelled out."""
    plain = re.sub(r"\([^()]*\)|[*`\[\]]", "", text[:1000])
    names = []
    for name in filter(None, (x.strip(" ._") for x in re.split(r"[,;&+]| and ", plain))):
        if (span := _RANGE.fullmatch(name)) and 0 < int(span[3]) - int(span[2]) <= _MAX_RANGE:
            numbers = range(int(span[2]), int(span[3]) + 1)
            names += [f"{span[1]}{number:0{len(span[2])}}" for number in numbers]
        else:
            names.append(name)
    return names


class _Index:
    """Finds items by name, title or ID."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items: dict[str, list[Item]] = {}
        self._described: dict[str, list[Item]] = {}
        for item in items:
            self._described.setdefault(item.description.casefold(), []).append(item)
            for spelling in _spellings(item):
                self._items.setdefault(spelling, []).append(item)

    def named(self, name: str) -> list[Item]:
        return self._items.get(name.casefold(), [])

    def may_mean(self, name: str, item: Item) -> bool:
        """Whether the title of another item has these words. If not, they may name a package."""
        words = {word for word in words_of(name).split() if word != "none" and not word.isdigit()}
        holders = [self._titles_by_word.get(word, set()) for word in words]
        return bool(holders and set.intersection(*sorted(holders, key=len)) - {item.title})

    @cached_property
    def _titles_by_word(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for item in chain.from_iterable(self._described.values()):
            for word in words_of(item.title).split():
                found.setdefault(word, set()).add(item.title)
        return found

    def meant_by(self, name: str, item: Item) -> list[Item]:
        """Prose may leave out the ID, add words after it, or give only a task's number."""
        found = self.named(name) or self._described.get(name.casefold(), [])
        if found or not (lead := _ID.match(name)):
            return found
        own = _ID.fullmatch(item.name)
        is_number = re.fullmatch(r"(?i:#|(?:tasks?|items?|steps?) )?[\d.]+", lead[0])
        alike = item.name[: own.start(1)] + lead[1] if own and is_number else ""
        return self.named(lead[0]) or self.named(alike)


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [str(each) for each in values if isinstance(each, str | int) and each != ""]
