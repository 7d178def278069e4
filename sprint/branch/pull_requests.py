"""Bringing the backlog up to date with pull requests that were merged or closed."""

from sprint.backlog.model import Item
from sprint.branch import backlog_commits
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_view
from sprint.remote import forge, transport
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Held
from sprint.store.project import Project
from sprint.system.debug import ignoring


def update_from_forge(project: Project, view: View) -> View:
    """Tick the items whose request was merged, and park those whose request was closed."""
    if not (view.branch.remote and (proposed := project.state.items(having="request"))):
        return view
    try:
        ended = forge.ended(project, {r.request for r in proposed.values() if not r.merged})
    except forge.ForgeError as error:
        project.announce_change(MessageKind.ERROR, str(error))
        return view
    for item_id, item_record in proposed.items():
        if not (item := view.backlog.with_id(item_id)):
            _forget_request(project, item_id)
        elif item_record.request in ended:
            (_record_merge if ended[item_record.request].is_merged else _record_close)(
                project, item
            )
    for request in ended.values():
        if request.head.startswith(forge.HEAD_PREFIXES):  # the forge may have deleted it already
            transport.push(project, f":refs/heads/{request.head}")
    return _write_ticks(project, read_view(project, view.settings))


def _forget_request(project: Project, item_id: str) -> None:
    with project.state.changing_item(item_id) as item_record:
        if not item_record.merged:
            text = "is for an item that was reworded or removed; close or merge it"
            project.announce(MessageKind.PULL_REQUEST, f"{item_record.request} {text}")
        item_record.request, item_record.merged = "", False


def _record_merge(project: Project, item: Item) -> None:
    with ignoring("the next firing fetches again", transport.Unreachable):
        transport.fetch(project)  # items that need this one must start from the merge
    with project.state.changing_item(item.key.id) as item_record:
        item_record.merged = True
        project.state.scheduling.extend(project.clock())


def _record_close(project: Project, item: Item) -> None:
    with project.state.changing_item(item.key.id) as item_record:
        item_record.note = f"Its pull request was closed: {item_record.request}"
        item_record.request, item_record.requests = "", item_record.requests + 1
        project.announce(MessageKind.PARKED, f"{item.name} is parked: {item_record.note}")


def _write_ticks(project: Project, view: View) -> View:
    merged = {key: r.request for key, r in project.state.items("request").items() if r.merged}
    with ignoring("a protected branch refuses ticks, and the item counts as done anyway", Held):
        for item in (item for item in view.backlog.items if item.key.id in merged):
            message = backlog_commits.message_about(
                item, "tick", CommitOutcome.MERGED, merged[item.key.id]
            )
            tick = BacklogEdit.of(view := view.at(item.file), item.key).apply
            view = backlog_commits.edit(project, view, tick, message)
            with project.state.changing_item(item.key.id) as item_record:
                item_record.request, item_record.merged = "", False
                item_record.requests += 1
    return view
