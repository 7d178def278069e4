"""Landing by pull request: proposing a verified commit, and learning what became of it.

The request holds no tick, since ticks on neighbouring lines would conflict on the forge.
"""

from contextlib import suppress
from functools import partial

from sprint.backlog import editor
from sprint.branch import backlog_commits
from sprint.branch.view import View, look
from sprint.remote import forge, transport
from sprint.store.endings import Held
from sprint.store.project import Project


def propose(project: Project, commit: str, name: str) -> str:
    """Safe to repeat: if a request of this name is open, a crash or a rival has opened it."""
    title, _, message = project.git("log", "-1", "--format=%B", commit).partition("\n")
    body = "\n".join(f"    {line}" for line in message.strip("\n").splitlines())  # as plain text
    try:
        if url := forge.request_for(project, f"sprint/{name}"):
            return url
        for head in (f"sprint/{name}", f"sprint/{name}-{commit[:8]}"):  # an old branch may be there
            if not (refusal := transport.push(project, f"{commit}:refs/heads/{head}")):
                return forge.open_request(
                    project, head, title, f"This passed the gate.\n\n{body}\n"
                )
    except forge.ForgeError as error:
        raise Held("outage", str(error)) from None
    raise Held("outage", f"cannot push {head}: {refusal}")


def follow_up(project: Project, view: View) -> View:
    """Tick the items whose request was merged, and have those parked whose request was closed."""
    if not (proposed := project.state.items(having="request")):
        return view
    try:
        ended = forge.ended(project, {m.request for m in proposed.values() if not m.merged})
    except forge.ForgeError as error:
        with project.state.changing() as standing:
            project.announce_change(standing, "error", str(error))
        return view
    known = {item.key.id for item in view.backlog.items}
    for item_id, memory in proposed.items():
        if item_id not in known:
            _disown(project, item_id)
        elif memory.request in ended:
            _record_end(project, view, item_id, is_merged=ended[memory.request])
    return _write_ticks(project, look(project, view.settings))


def _disown(project: Project, item_id: str) -> None:
    with project.state.changing() as standing, project.state.changing_item(item_id) as memory:
        if not memory.merged:
            text = (
                f"{memory.request} is for an item that was reworded or removed; close or merge it"
            )
            project.announce(standing, "pull-request", text)
        memory.request, memory.merged = "", False


def _record_end(project: Project, view: View, item_id: str, *, is_merged: bool) -> None:
    if is_merged:
        with suppress(transport.Unreachable):  # what needs the item must start from the merge
            transport.fetch(project)
    name = next(item.name for item in view.backlog.items if item.key.id == item_id)
    with project.state.changing() as standing, project.state.changing_item(item_id) as memory:
        memory.merged = is_merged
        if is_merged and standing.schedule:
            standing.schedule.since = project.clock()  # as good as a landing
        if not is_merged:
            memory.note, memory.request = f"Its pull request was closed: {memory.request}", ""
            memory.requests += 1
            project.announce(standing, "parked", f"{name} is parked: {memory.note}")


def _write_ticks(project: Project, view: View) -> View:
    """A protected branch refuses them. Such an item counts as done all the same."""
    merged = {
        key: m.request for key, m in project.state.items(having="request").items() if m.merged
    }
    with suppress(Held):
        for item in (item for item in view.backlog.items if item.key.id in merged):
            tick = backlog_commits.at(
                view, item.key, partial(editor.tick, strike=view.settings.strike)
            )
            message = backlog_commits.about(item, "tick", "merged", merged[item.key.id])
            view = backlog_commits.edit(project, view, tick, message)
            with project.state.changing_item(item.key.id) as memory:
                memory.request, memory.merged, memory.requests = "", False, memory.requests + 1
    return view
