"""Adding the items that an agent proposed to the backlog, under `followups = "backlog"`."""

from sprint.backlog import editor
from sprint.backlog.model import Item
from sprint.branch import backlog_commits
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_view
from sprint.store.endings import Held
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.closing_words import disarmed
from sprint.system.debug import ignoring
from sprint.system.errors import BacklogError


def add_to_backlog(project: Project, record: FiringRecord) -> None:
    """A proposed item cannot propose more, so the backlog cannot grow for ever."""
    if not (record.outcome.is_success and record.followups):
        return
    view = read_view(project)
    origin = view.backlog.with_id(record.item_id)
    if view.settings.followups != "backlog" or project.state.item(record.item_id).proposed:
        return
    for text in reversed(record.followups):
        with ignoring("the inbox has the proposal anyway", BacklogError, Held):
            view = _add(project, view.at(origin.file), origin, text) if origin else view


def _add(project: Project, view: View, origin: Item, text: str) -> View:
    title = disarmed(editor.inert(text))
    add = backlog_commits.change_to(
        view, origin.key, lambda data, item: editor.add_after(data, item, title)
    )
    known = {item.title for item in view.backlog.items}
    after = view.read(add(view.document.data))
    for item in [item for item in after.items if item.title not in known]:
        with project.state.changing_item(item.key.id) as item_record:
            item_record.proposed, item_record.proposed_by = True, origin.key.id
        message = backlog_commits.message_about(item, "add", CommitOutcome.ADDED, "")
        view = backlog_commits.edit(project, view, add, message)
    return view
