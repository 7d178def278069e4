"""Items that an agent proposed, where the settings let them into the backlog."""

from contextlib import suppress
from functools import partial

from sprint.backlog import editor
from sprint.backlog.model import Item
from sprint.branch import backlog_commits
from sprint.branch.view import look
from sprint.store.endings import Held
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.errors import SprintError


def _add_after(data: bytes, item: Item, text: str) -> bytes:
    return editor.add_after(data, item, editor.inert(text))


def add_to_backlog(project: Project, record: FiringRecord) -> None:
    """A proposed item cannot add more, so the backlog cannot grow for ever."""
    if record.outcome != "landed" or record.loop or not record.followups:
        return
    view = look(project)
    origin = next((item for item in view.backlog.items if item.key.id == record.item_id), None)
    if (
        view.settings.followups != "backlog"
        or not origin
        or project.state.item(origin.key.id).proposed
    ):
        return
    for text in reversed(record.followups):
        add = backlog_commits.at(view, origin.key, partial(_add_after, text=text))
        with suppress(SprintError, Held):  # such as a cycle; the inbox has the proposal anyway
            known = {item.title for item in view.backlog.items}
            new = [item for item in view.read(add(view.data)).items if item.title not in known]
            for item in new:
                with project.state.changing_item(item.key.id) as memory:
                    memory.proposed = True
                view = backlog_commits.edit(
                    project, view, add, backlog_commits.about(item, "add", "added", "")
                )
