"""Letting a reworded item keep its ID, and so all the history that is stored under that.

The record of an item with a history says how it was last seen. Reading compares that with the
backlog and changes nothing, so clones that share the records reach the same result.

A false match gives an item another's failures and answers, so the rules are narrow.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from sprint.backlog.model import Backlog, Item, ItemState, Key
from sprint.branch import deliveries
from sprint.remote import remote_firings
from sprint.store.records import ItemRecord, LastSeen
from sprint.store.stored_sprint import StoredSprint
from sprint.system.patterns import regex
from sprint.system.text import digest

_MAX_TYPOS = 2
_MAX_SHARERS = 100  # a word that more titles have leads to none of them, which keeps this linear
_ARTICLE = regex(r"\b(?:an?|the|teh) (?=\w)")  # a misspelt one is dropped too
_LABEL = regex(
    r"(?i)bug|(?:bug|hot)?fix|feat(?:ure)?|chore|docs?|tests?|refactor|todo|task|idea|urgent|p\d"
)
_WORD = regex(r"\d[\d.]*\d|\w+[+#]*")


class Title(NamedTuple):
    file: str
    text: str
    name: str  # empty if it does not identify the item

    @classmethod
    def of(cls, item: Item) -> "Title":
        """Leave out a name that is a number in a list, a label, or the start of a long title."""
        is_position = item.name.replace(".", "").isdigit()
        if is_position or _LABEL.fullmatch(item.name) or item.name.endswith("…"):
            return cls(item.file, item.title, "")
        return cls(item.file, item.title, item.name.casefold())


class SimilarityIndex:
    def __init__(self, titles: Sequence[Title]) -> None:
        self._by_name: dict[tuple[str, str], list[Title]] = defaultdict(list)
        self._by_clue: dict[tuple[str, str], list[Title]] = defaultdict(list)
        for title in titles:
            self._by_name[title.file, title.name].append(title)
            for clue in _clues(title.text):
                self._by_clue[title.file, clue].append(title)

    def only_one_named(self, title: Title) -> Title | None:
        """Return the title that has this one's name, if there is exactly one in its file."""
        named = self._by_name.get((title.file, title.name), [])
        return named[0] if title.name and len(named) == 1 else None

    def nearly_equal(self, title: Title) -> set[Title]:
        """Return the titles in its file that differ from it by no more than a few typos."""
        candidates: set[Title] = set()
        for clue in _clues(title.text):
            sharers = self._by_clue.get((title.file, clue), [])
            if len(sharers) <= _MAX_SHARERS:
                candidates.update(sharers)
        return {each for each in candidates if is_nearly_equal(title.text, each.text)}


# A tick changes no title, so most firings reuse the last index.
_index_of = lru_cache(maxsize=1)(SimilarityIndex)


def with_inherited_ids(sprint: StoredSprint, backlog: Backlog) -> Backlog:
    """Give each item that has taken the place of a missing one the ID of that one."""
    present = {item.key.id for item in backlog.items}
    missing = {
        item_id: record.last_seen
        for item_id, record in sprint.state.items(having="last_seen").items()
        if record.last_seen and item_id not in present
    }
    if not missing:
        return backlog
    inherited = {seen.text_id: item_id for item_id, seen in missing.items()}
    lost = {
        key: seen for key, seen in missing.items() if seen.title and seen.text_id not in present
    }
    if lost:
        inherited = _heirs(sprint, backlog, lost) | inherited
    items = []
    for item in backlog.items:
        if old_id := inherited.get(item.key.id):
            item = replace(item, key=Key(old_id, item.key.address), text_id=item.key.id)
        items.append(item)
    return Backlog(items, backlog.warnings)


def remember(sprint: StoredSprint, backlog: Backlog, item: Item) -> None:
    """Note how an item is worded, as it is about to get a history."""
    with sprint.state.changing_item(item.key.id) as item_record:
        item_record.last_seen = _as_seen(item, _index(backlog))


def remember_all(sprint: StoredSprint, backlog: Backlog) -> None:
    """Note how each item with a history is worded. One that is done or gone can have no heir."""
    state, items = sprint.state, {item.key.id: item for item in backlog.items}
    to_do = {key for key, item in items.items() if item.state != ItemState.DONE}
    awaited = {watcher.item.id for watcher in sprint.repo.state.watchers() if watcher.item}
    wanted = to_do & (state.item_ids() | awaited)
    wanted |= items.keys() & deliveries.pending(sprint).keys()
    # A change to the record of another clone's running item could overwrite that firing's result.
    elsewhere = {record.item_id for record in remote_firings.of(sprint)}
    index = _index(backlog if wanted else Backlog())
    with state.transaction():
        records = state.items(having="last_seen")
        for item_id in (wanted | records.keys()) - elsewhere:
            record = records.get(item_id) or state.item(item_id)
            if item_id in wanted:
                seen: LastSeen | None = _as_seen(items[item_id], index)
            else:
                seen = _only_the_id(item_id, record, items.get(item_id))
            if seen != record.last_seen:
                state.save_item(item_id, replace(record, last_seen=seen))


def _as_seen(item: Item, index: SimilarityIndex) -> LastSeen:
    title = Title.of(item)
    name = title.name if index.only_one_named(title) else ""
    others = sorted(digest(each.text) for each in index.nearly_equal(title) - {title})
    return LastSeen(item.key_in_file.id, title.file, title.text, name, others)


def _only_the_id(item_id: str, record: ItemRecord, item: Item | None) -> LastSeen | None:
    """Return what must be kept for an item that can have no heir: the ID that it has inherited."""
    text_id = record.last_seen.text_id if record.last_seen else item_id
    if item:
        text_id = item.key_in_file.id
    return LastSeen(text_id) if text_id != item_id else None


def _heirs(sprint: StoredSprint, backlog: Backlog, lost: dict[str, LastSeen]) -> dict[str, str]:
    """Map the ID of each new item to that of the lost one whose place it alone takes."""
    index = _index(backlog)
    by_title: dict[Title, list[Item]] = {}
    for item in backlog.items:
        by_title.setdefault(Title.of(item), []).append(item)
    pairs = [
        (item.key.id, lost_id)
        for lost_id, seen in lost.items()
        for title in _successors(seen, index)
        for item in by_title[title]
    ]
    mentions = Counter(item_id for pair in pairs for item_id in pair)
    with_history = sprint.state.item_ids()
    return {
        new_id: lost_id
        for new_id, lost_id in pairs
        if mentions[new_id] == mentions[lost_id] == 1 and new_id not in with_history
    }


def _successors(seen: LastSeen, index: SimilarityIndex) -> set[Title]:
    """Return the titles that are like the lost one, and were not there beside it."""
    old = Title(seen.file, seen.title, seen.name)
    found = index.nearly_equal(old)
    if named := index.only_one_named(old):
        found.add(named)
    if any(title.text == seen.title for title in found):
        return set()  # its ID has changed only because an item with its title came or went
    return {title for title in found if digest(title.text) not in seen.lookalikes}


def _index(backlog: Backlog) -> SimilarityIndex:
    return _index_of(tuple(map(Title.of, backlog.items)))


def is_nearly_equal(first: str, second: str) -> bool:
    ours, theirs = _words(first), _words(second)
    if "".join(ours) == "".join(theirs):
        return bool(ours)
    if len(ours) != len(theirs):
        return False
    changed = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
    return len(changed) <= _MAX_TYPOS and all(_is_typo(*pair) for pair in changed)


def _is_typo(first: str, second: str) -> bool:
    """Whether two letters are swapped, or a longer word has one letter more, less or different."""
    length = max(len(first), len(second))
    start = _equal_start(first, second)
    end = _equal_start(first[start:][::-1], second[start:][::-1])
    old, new = first[start : len(first) - end], second[start : len(second) - end]
    if not (old + new).isalpha() or any(each.isnumeric() for each in old + new):
        return False
    if len(old) == 2 and old == new[::-1]:
        return length >= 3
    if len(old + new) == 1:
        return length >= 4
    return len(old) == len(new) == 1 and length >= 5


def _equal_start(first: str, second: str) -> int:
    return len(os.path.commonprefix([first, second]))  # noqa: RUF071, these are no paths


def _clues(text: str) -> set[str]:
    """Return the words of a text and its two ends, of which a few typos leave one as it was."""
    joined = "".join(_words(text))
    return {*_words(text), f"{joined[:2]}…", f"…{joined[-2:]}"}


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_ARTICLE.sub("", text.casefold())))
