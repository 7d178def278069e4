"""Adding items to the backlog, at a place where they will be built."""

import posixpath
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from sprint.backlog import editor, reader
from sprint.backlog.model import FOLLOW_UP, Item, Rules
from sprint.backlog.reader import NoBoxes
from sprint.branch import added_items, backlog_commits, documents, journal
from sprint.branch.documents import Document
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_view, read_view_of_any_size
from sprint.remote.sharing import synced
from sprint.store.endings import Held, Protected
from sprint.store.records import FiringRecord
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.closing_words import disarmed
from sprint.system.debug import ignoring
from sprint.system.errors import BacklogError, MachineError, SprintError
from sprint.system.patterns import regex
from sprint.system.text import count, one_line

MAX_LENGTH = 10_000
_OWN_BULLET = regex(r"^(?:[-*+] )?(?:\[ \] )?")
_PLACES_TRIED = 20
_NEW_PLAN = "more.md"  # in a folder where no plan can take an item
# Versions of a file with the new items in it, the best first.
Candidates = Callable[[View, bytes], Iterator[bytes]]


def add(sprint: StoredSprint, lines: list[str]) -> list[Item]:
    """One item for each line, after the last unfinished item or else at the end."""
    texts = titles(lines)

    def candidates(view: View, data: bytes) -> Iterator[bytes]:
        items = _items(view, data)
        last_of_sections = list({item.headings: item for item in items}.values())
        anchors = [item for item in items if item.unfinished][-1:] + last_of_sections[::-1]
        for anchor in anchors[:_PLACES_TRIED]:
            yield editor.add_after(data, anchor, *texts)
        for heading in ("", view.settings.section or "Backlog"):
            yield editor.append(data, heading, *texts)

    what = one_line(texts[0], 60) if len(texts) == 1 else count(len(texts), "item")
    return _add(sprint, candidates, len(texts), what, _as_boxes(texts))


def add_section(sprint: StoredSprint, heading: str, markdown: str, file: str = "") -> list[Item]:
    """Add these items as they are written, at the end and under a heading of their own."""

    def candidates(view: View, data: bytes) -> Iterator[bytes]:
        for mark in ("##", "#", f"# {FOLLOW_UP}\n\n##"):
            title = view.settings.section or heading
            yield editor.append_markdown(data, f"{mark} {title}\n\n{markdown}")

    number = len(parse_section(markdown))
    section = f"## {heading}\n\n{markdown}"
    return _add(sprint, candidates, number, count(number, "item"), section, file)


def add_followups(sprint: StoredSprint, record: FiringRecord) -> None:
    """Add what the firing's agent proposed, if `followups = "backlog"`.

    A proposed item cannot propose more, so the backlog cannot grow for ever.
    """
    if not (record.outcome.is_success and record.followups):
        return
    view = read_view(sprint)
    origin = view.backlog.with_id(record.item_id)
    is_on = view.settings.followups == "backlog"
    if not (is_on and origin) or sprint.state.item(record.item_id).proposed:
        return
    for text in reversed(record.followups):
        with ignoring("the inbox has the proposal anyway", BacklogError, Held):
            view = _add_followup(sprint, view.at(origin.file), origin, text)


def parse_section(markdown: str, origin: str = "the new items") -> list[Item]:
    return reader.read(markdown.encode(), origin, Rules()).items


def titles(lines: list[str]) -> list[str]:
    texts = [text for text in map(_title, lines) if text]
    if not texts or max(map(len, texts)) > MAX_LENGTH:
        raise SprintError(f"an item is one line of 1 to {MAX_LENGTH:,} characters; give its text")
    return texts


def count_equal_items(sprint: StoredSprint, line: str) -> int:
    return sum(item.title == _title(line) for item in read_view(sprint).backlog.items)


def _as_boxes(texts: list[str]) -> str:
    """Under a heading, which keeps them apart from the prose of a plan before them."""
    return "## Added\n\n" + "".join(f"- [ ] {text}\n" for text in texts)


def _title(line: str) -> str:
    return _OWN_BULLET.sub("", one_line(line))


def _add(
    sprint: StoredSprint,
    candidates: Candidates,
    number: int,
    what: str,
    markdown: str,
    file: str = "",
) -> list[Item]:
    """The Markdown has the same items as the candidates, for a protected branch."""
    message = backlog_commits.message_for(f"add {what}", CommitOutcome.ADDED)
    fit = partial(_fitting, candidates=candidates, number=number)
    with synced(sprint):
        journal.repair(sprint.repo)
        before = read_view_of_any_size(sprint)
        places = [before.at(file)] if file else _places(sprint.repo, before)
        view = next((v for v in places if fit(v, v.document.data)), None)
        if not view:
            raise SprintError(
                f"{before.settings.backlog} has no place where an item would count; add it by hand"
            )
        if view.document.file and not view.document.file.exists():
            view.document.file.touch()
        try:
            after = backlog_commits.edit(sprint, view, lambda old: fit(view, old) or old, message)
        except Protected:
            added_items.add(sprint, markdown)
            after = read_view_of_any_size(sprint)
        except Held as held:
            raise MachineError(f"nothing was added: {held.reason}") from None
        return _new(before.backlog.items, after.backlog.items)


def _add_followup(sprint: StoredSprint, view: View, origin: Item, text: str) -> View:
    title = disarmed(editor.inert(text))
    add = backlog_commits.change_to(
        view, origin.key, lambda data, item: editor.add_after(data, item, title)
    )
    known = {item.title for item in view.backlog.items}
    after = view.read(add(view.document.data))
    if not after.find(origin.key_in_file):
        return view  # one more box would change what the file's items are
    for item in [item for item in after.items if item.title not in known]:
        with sprint.state.changing_item(item.key.id) as item_record:
            item_record.proposed, item_record.proposed_by = True, origin.key.id
        message = backlog_commits.message_about(item, "add", CommitOutcome.ADDED, "")
        try:
            view = backlog_commits.edit(sprint, view, add, message)
        except Protected:
            added_items.add(sprint, _as_boxes([title]))
    return view


def _places(repo: Repository, view: View) -> Iterator[View]:
    """The file of the last unfinished item, then the last file, then a new one in a folder."""
    items = (item for item in view.backlog.items if not added_items.is_added(item))
    unfinished = [item.file for item in items if item.unfinished]
    files = [each.name for each in view.documents if each.name != added_items.FILE]
    yield from map(view.at, (*unfinished[-1:], *files[-1:]))
    if view.rules.is_folder:
        name = posixpath.join(view.settings.backlog, _NEW_PLAN)
        if view.at(name).document.name:
            yield view.at(name)
        elif view.branch.checkout or not view.path:
            yield replace(view, document=documents.locate(repo, view.branch, [name])[0])
        else:
            yield replace(view, document=Document(name, f"{view.path}/{_NEW_PLAN}", None))


def _fitting(view: View, data: bytes, candidates: Candidates, number: int) -> bytes | None:
    """The first version in which every new item counts, and every old one is still there."""
    old = _items(view, data)
    for candidate in candidates(view, data):
        new = _new(old, items := _items(view, candidate))
        is_whole = len(new) == number == len(items) - len(old)
        if is_whole and not any(item.is_in_skipped_section for item in new):
            _require_no_cycle(view, candidate)
            return candidate
    return None


def _require_no_cycle(view: View, candidate: bytes) -> None:
    files = {each.name: each.data for each in view.documents} | {view.document.name: candidate}
    reader.read_all(tuple(files.items()), view.settings.backlog, view.rules)


def _new(before: list[Item], after: list[Item]) -> list[Item]:
    old = {item.key.address for item in before}
    return [item for item in after if item.key.address not in old]


def _items(view: View, data: bytes) -> list[Item]:
    try:
        return view.read(data).items if data.strip() else []
    except NoBoxes:
        return []
