"""The one pull request of a plan. Its description is the Markdown report."""

from sprint.backlog.model import ItemState
from sprint.branch import deliveries
from sprint.branch.forge import description, feedback
from sprint.branch.view import View, read_view
from sprint.remote.forge import forge_for
from sprint.remote.forge.protocol import NewRequest
from sprint.remote.sharing import synced
from sprint.report import findings, history, markdown, overview
from sprint.settings.message_kinds import MessageKind
from sprint.store.stored_sprint import StoredSprint
from sprint.system.closing_words import disarmed
from sprint.system.text import one_line
from sprint.tasks.merges import title_of


def publish(sprint: StoredSprint) -> None:
    """Open it as a draft after the first landing, keep it current, and mark it ready at the end."""
    if not (last := sprint.state.last_landed_item()) or not _is_outdated(sprint):
        return
    with synced(sprint):
        view, forge, state = read_view(sprint), forge_for(sprint), _state(sprint)
        item_record, body = sprint.state.item(deliveries.PLAN), _body(sprint, view)
        url = item_record.request or forge.request_for(sprint.name) or _open(sprint, view, body)
        is_ready = sprint.state.progress.get().all_clear and not view.settings.pr.draft
        tending = item_record.tending
        if (request := forge.read([url], "").requests.get(url)) and request.is_open:
            forge.describe_request(request.id, body, is_ready=is_ready)
            if last.revises and tending.told and not sprint.state.item(last.item_id).answers:
                tending.reply_for = last.id
                feedback.reply(sprint, forge, request, tending)
        tending.published = state
        with sprint.state.changing_item(deliveries.PLAN) as item_record:
            if not item_record.request:
                sprint.announce(MessageKind.PULL_REQUEST, url)
            item_record.request, item_record.tending = url, tending


def _state(sprint: StoredSprint) -> str:
    return f"{sprint.git.resolve(sprint.ref)} {sprint.state.progress.get().all_clear}"


def _is_outdated(sprint: StoredSprint) -> bool:
    return sprint.state.item(deliveries.PLAN).tending.published != _state(sprint)


def _open(sprint: StoredSprint, view: View, body: str) -> str:
    title, settings = disarmed(one_line(title_of(view), 200)), view.settings.pr
    options = (True, settings.reviewers, settings.labels)
    request = NewRequest(sprint.name, sprint.main.branch_name, title, body, *options)
    return forge_for(sprint).open_request(request)


def _body(sprint: StoredSprint, view: View) -> str:
    past = history.load(sprint.repo.root, (), sprint.key)
    report = markdown.render(overview.gather(past, findings.find(past), is_whole=True))
    done = view.backlog.in_state(ItemState.DONE)
    closes = "\n".join(filter(None, map(description.closing_line, done)))
    goal = next((text for item in view.backlog.items for text in item.prose), "")
    parts = (closes, goal and f"### Goal\n\n{description.quoted(goal)}", report)
    return description.in_template(sprint, view.branch.tip, "\n\n".join(filter(None, parts)))
