"""Keeping an item for each labelled issue, and talking to people there."""

import re

from sprint.backlog import drafts
from sprint.backlog.drafts import Draft
from sprint.backlog.model import Item, ItemState
from sprint.branch import added_items
from sprint.branch.forge import description
from sprint.branch.view import View, read_view
from sprint.remote.forge.protocol import Forge, Issue
from sprint.store.forge_records import Added, FollowedIssue
from sprint.store.records import OwnDecision
from sprint.store.stored_sprint import StoredSprint
from sprint.system.patterns import regex
from sprint.system.text import digest, head, one_line

_DEPENDS_ON = regex(r"(?i)\b(?:depends on|blocked by):?((?:[\s,]+(?:and\s+)?#\d{1,9})+)")
_MAX_ASKED_ABOUT = 100  # issues that others depend on, and that lack the label
_MAX_DONE = 100  # closed issues whose items stay
_MAX_WRITES = 20  # in one firing
_MAX_ANSWER = 4000
_NOT_VOUCHED_FOR = "a maintainer to read it as it is now, and take the label off and on again"


def follow(sprint: StoredSprint, view: View, forge: Forge, issues: list[Issue]) -> View:
    """Add, change and remove items, take the answers to their questions, and report on them."""
    imported = "\n".join(x.source for x in view.backlog.items if not added_items.is_added(x))
    issues = [issue for issue in issues if _draft(issue).source_line not in imported]
    items, known = _items(view), added_items.everything(sprint)
    blockers = _open_blockers(forge, issues, items)
    for issue in issues:
        added = known.get(_name(issue.number))
        _keep(sprint, view, forge, issue, added, blockers[issue.number])
    _drop_others(sprint, items, {_name(issue.number) for issue in issues})
    items, writes = _items(read_view(sprint, view.settings)), 0
    for issue in issues:
        if (item := items.get(_name(issue.number))) and writes < _MAX_WRITES:
            writes += _ask(sprint, forge, issue, item) + _report(sprint, forge, issue, item)
    return read_view(sprint, view.settings)


def _name(number: int) -> str:
    """Of its item, and of the record that holds that."""
    return f"issue-{number}"


def _items(view: View) -> dict[str, Item]:
    return {item.name: item for item in view.backlog.items if added_items.is_added(item)}


def _draft(issue: Issue) -> Draft:
    return Draft(_name(issue.number), issue.title, [issue.text], source=issue.url)


def _open_blockers(
    forge: Forge, issues: list[Issue], items: dict[str, Item]
) -> dict[int, list[int]]:
    """For each issue, the open ones that it depends on. One whose item is done does not count."""
    written = {issue.number: _written_blockers(issue) for issue in issues}
    labelled = set(written)
    unlabelled = sorted(set().union(*written.values()) - labelled)
    are_open = labelled | forge.open_among(unlabelled[:_MAX_ASKED_ABOUT])
    done = {name for name, item in items.items() if item.state == ItemState.DONE}
    found = {}
    for issue in issues:
        numbers = {*issue.blockers, *(written[issue.number] & are_open)} - {issue.number}
        found[issue.number] = sorted(number for number in numbers if _name(number) not in done)
    return found


def _written_blockers(issue: Issue) -> set[int]:
    lists = " ".join(_DEPENDS_ON.findall(issue.text))
    return {int(number) for number in re.findall(r"\d+", lists)}


def _keep(
    sprint: StoredSprint,
    view: View,
    forge: Forge,
    issue: Issue,
    added: Added | None,
    blockers: list[int],
) -> None:
    """Store the issue's text, unless it is a stranger's that nobody has vouched for."""
    followed = (added and added.issue) or FollowedIssue(issue.number)
    text, label = digest(issue.title, issue.text), view.settings.issues.label
    markdown = added.markdown if added else ""
    followed.waits = ", ".join(f"#{number}" for number in blockers)
    if text != followed.text:
        if issue.is_trusted or forge.is_vouched_for(issue, label):
            followed.text, markdown = text, _markdown(issue)
        else:
            followed.waits = _NOT_VOUCHED_FOR
            markdown = markdown or _markdown(issue._replace(title="not read yet", text=""))
    with sprint.state.transaction():
        item = None if followed.is_open else _items(view).get(_name(issue.number))
        if item and item.state == ItemState.DONE:
            with sprint.state.changing_item(item.key.id) as item_record:
                item_record.reopen = "Its issue was opened again"
                item_record.park_after_reopening = True
        followed.is_open = True
        with sprint.state.changing_item(_name(issue.number)) as item_record:
            item_record.added = Added(markdown, issue.number, followed)


def _markdown(issue: Issue) -> str:
    return "## Issues\n\n" + drafts.as_markdown([_draft(issue)], [], issue.url)


def _drop_others(sprint: StoredSprint, items: dict[str, Item], wanted: set[str]) -> None:
    """Remove the issues that are closed or have lost the label. The last finished ones stay."""
    known = added_items.everything(sprint)
    others = {name: x.issue for name, x in known.items() if x.issue and name not in wanted}
    finished = [name for name, issue in others.items() if _has_finished(items.get(name), issue)]
    for name in others:
        with sprint.state.changing_item(name) as item_record:
            if name in finished[-_MAX_DONE:] and item_record.added and item_record.added.issue:
                item_record.added.issue.is_open = False
            else:
                item_record.added = None


def _has_finished(item: Item | None, issue: FollowedIssue) -> bool:
    """Whether it is done, or was so when its issue closed and is now being built again."""
    if not item or item.state == ItemState.PARKED:
        return False
    return item.state == ItemState.DONE or not issue.is_open


def _ask(sprint: StoredSprint, forge: Forge, issue: Issue, item: Item) -> bool:
    """Post why the item is parked, or take the reply to that. Returns whether it wrote."""
    item_record = sprint.state.item(item.key.id)
    if item.state != ItemState.PARKED or not item_record.note:
        return False
    firings = sprint.state.firings_of(item.key.id, last=1)
    question = firings[0].question if firings and firings[0].outcome == "parked" else ""
    mark = f"question-{digest(item_record.note, item_record.counted_from)}"
    marks = [comment.mark for comment in issue.comments]
    if mark not in marks:
        text = f"Work on this has stopped.\n\n{description.quoted(question or item_record.note)}"
        forge.comment(issue.id, f"{text}\n\nThe next reply of a maintainer restarts it.", mark)
        return True
    later = issue.comments[marks.index(mark) + 1 :]
    if replies := [each.text for each in later if each.is_trusted and each.text and not each.mark]:
        _answer(sprint, item, head("\n\n".join(replies), _MAX_ANSWER), question)
    return False


def _answer(sprint: StoredSprint, item: Item, text: str, question: str) -> None:
    next_firing = sprint.repo.state.usage.next_firing_id()
    decided = f"{text} (asked: {one_line(question, 300)})" if question else text
    with sprint.state.changing_item(item.key.id) as item_record:
        item_record.restart(next_firing)
        item_record.note, item_record.told_before = "", next_firing
        item_record.answers += [text]
        item_record.decisions += [OwnDecision(item.name, decided, next_firing)]


def _report(sprint: StoredSprint, forge: Forge, issue: Issue, item: Item) -> bool:
    """Keep one comment up to date with the item's progress. Returns whether it wrote."""
    item_record = sprint.state.item(_name(issue.number))
    assert item_record.added and item_record.added.issue
    followed = item_record.added.issue
    own = next((comment for comment in issue.comments if comment.mark == "progress"), None)
    text = _progress(sprint, item, followed)
    if not (text or own) or digest(text) == followed.progress:
        return False
    if own:
        forge.edit_comment(own, text or "This is in the backlog.")
    else:
        forge.comment(issue.id, text, "progress")
    followed.progress = digest(text)
    sprint.state.save_item(_name(issue.number), item_record)
    return True


def _progress(sprint: StoredSprint, item: Item, followed: FollowedIssue) -> str:
    """Empty while it only waits for its turn, which is worth no notification."""
    request = sprint.state.item(item.key.id).request
    if item.state == ItemState.DONE:
        return f"This is built, and is on `{sprint.branch_name}`."
    if request:
        return f"This is built in {request}."
    return f"This waits for {followed.waits}." if followed.waits else ""
