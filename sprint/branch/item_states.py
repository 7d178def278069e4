"""The backlog with what the state knows and its file does not say."""

from dataclasses import replace

from sprint.backlog import editor, reader
from sprint.backlog.model import Backlog, Item, ItemState
from sprint.settings.config import Settings
from sprint.store.project import Project


def read(project: Project, data: bytes, settings: Settings) -> Backlog:
    """An item waits for its watcher or its pull request, and is done once that is merged."""
    backlog = reader.read(data, settings.backlog, settings.rules)
    proposed = project.state.items(having="request") if settings.remote else {}
    if merged := {key for key, memory in proposed.items() if memory.merged}:
        for item in (item for item in backlog.items if item.key.id in merged):
            data = editor.tick(data, item)
        backlog = reader.read(data, settings.backlog, settings.rules)
    waits = {key: [f"its pull request {memory.request}"] for key, memory in proposed.items()}
    for watcher in project.state.watchers():
        if watcher.item and not watcher.fired and (linked := backlog.find(watcher.item)):
            waits.setdefault(linked.key.id, []).append(
                f"{watcher.spec.title} (watcher {watcher.id})"
            )
    notes = project.state.unwritten_notes()
    if not (waits or notes):
        return backlog
    items = [_known(i, notes.get(i.key.id, ""), waits.get(i.key.id, [])) for i in backlog.items]
    return Backlog(items, backlog.warnings)


def _known(item: Item, note: str, waits: list[str]) -> Item:
    if not (item.unfinished and (note or waits)):
        return item
    state: ItemState = "parked" if note or item.state == "parked" else "waiting"
    reasons = filter(None, (note or item.reason, *(f"for {what}" for what in waits)))
    joint = "; waits " if state == "parked" else "; "
    return replace(item, state=state, reason=joint.join(reasons))
