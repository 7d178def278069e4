"""Adding what only the database knows to the parsed backlog: who waits, is parked or is done."""

from collections.abc import Iterator

from msgspec.structs import replace

from sprint.backlog import editor, reader
from sprint.backlog.model import Backlog, Item, ItemState, Rules
from sprint.branch import added_items, deliveries, rewording, uncommitted
from sprint.settings.schema import Settings
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint


def read(
    sprint: StoredSprint, files: dict[str, bytes], settings: Settings, rules: Rules
) -> Backlog:
    backlog = _parse(sprint, files, settings.backlog, rules)
    if (edited := _with_stored_ticks(sprint, files, backlog)) != files:
        backlog = _parse(sprint, edited, settings.backlog, rules)
    waits: dict[str, list[str]] = {}
    for item_id, what in (
        *(deliveries.waits(sprint, backlog, settings) if settings.remote else ()),
        *_issue_waits(sprint, backlog),
        *_watcher_waits(sprint.repo, backlog),
        *file_waits(sprint, backlog),
    ):
        waits.setdefault(item_id, []).append(what)
    notes = sprint.state.unwritten_notes()
    if not (waits or notes):
        return backlog
    items = [_updated(i, notes.get(i.key.id, ""), waits.get(i.key.id, [])) for i in backlog.items]
    return Backlog(items, backlog.warnings)


def file_waits(sprint: StoredSprint, backlog: Backlog) -> Iterator[tuple[str, str]]:
    """The ID of each item whose finished work waits for the user's files, and for which."""
    for item_id, record in sprint.state.items(having="in_the_way").items():
        is_wanted = (item := backlog.with_id(item_id)) and item.is_wanted
        if is_wanted and (what := uncommitted.still_in_the_way(sprint, record)):
            yield item_id, what


def _with_stored_ticks(
    sprint: StoredSprint, files: dict[str, bytes], backlog: Backlog
) -> dict[str, bytes]:
    """The files as they would be, had every tick and reopening been written."""
    ticked, opened = (sprint.state.items(having=name) for name in ("merged", "is_unticked"))
    edited = dict(files)
    for item in reversed(backlog.items) if ticked or opened else ():
        if item.key.id in ticked and item.unfinished:
            edited[item.file] = editor.tick(edited[item.file], item)
        elif item.key.id in opened and item.key.id not in ticked:
            edited[item.file] = editor.untick(edited[item.file], item, ())
    return edited


def _issue_waits(sprint: StoredSprint, backlog: Backlog) -> Iterator[tuple[str, str]]:
    if items := {item.name: item for item in backlog.items if added_items.is_added(item)}:
        for name, added in added_items.everything(sprint).items():
            if added.issue and added.issue.waits and name in items:
                yield items[name].key.id, added.issue.waits


def _parse(sprint: StoredSprint, files: dict[str, bytes], origin: str, rules: Rules) -> Backlog:
    backlog = reader.read_all(tuple(files.items()), origin, rules)
    return rewording.with_inherited_ids(sprint, backlog)


def _watcher_waits(repo: Repository, backlog: Backlog) -> Iterator[tuple[str, str]]:
    for watcher in repo.state.watchers():
        if watcher.item and not watcher.fired and (item := backlog.find(watcher.item)):
            yield item.key.id, f"{watcher.spec.title} (watcher {watcher.id})"


def _updated(item: Item, note: str, waits: list[str]) -> Item:
    if not (item.unfinished and (note or waits)):
        return item
    reasons = filter(None, (note or item.reason, *(f"for {what}" for what in waits)))
    if note or item.state == ItemState.PARKED:
        return replace(item, state=ItemState.PARKED, reason="; waits ".join(reasons))
    return replace(item, state=ItemState.WAITING, reason="; ".join(reasons))
