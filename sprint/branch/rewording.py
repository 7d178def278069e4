"""Letting a reworded item keep its ID, and so all the history that is stored under that.

The record of an item with a history says how it was last seen. Reading compares that with the
backlog and changes nothing, so clones that share the records reach the same result.
"""

import dataclasses
from collections import Counter

from msgspec.structs import replace

from sprint.backlog import similar
from sprint.backlog.model import Backlog, Item, ItemState, Key
from sprint.backlog.similar import SimilarityIndex, Title
from sprint.branch import deliveries
from sprint.remote import remote_firings
from sprint.store.records import ItemRecord, LastSeen
from sprint.store.stored_sprint import StoredSprint
from sprint.system.text import digest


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
    items = [_with_id(item, inherited.get(item.key.id)) for item in backlog.items]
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
    elsewhere = {record.item_id for record in remote_firings.running(sprint.repo)}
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
    return similar.index(tuple(map(Title.of, backlog.items)))


def _with_id(item: Item, inherited: str | None) -> Item:
    if not inherited:
        return item
    return dataclasses.replace(item, key=Key(inherited, item.key.address), text_id=item.key.id)
