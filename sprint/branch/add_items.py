"""Adding a person's items to the backlog, at a place where they will be built."""

import re
from collections.abc import Iterator

from sprint.backlog import editor
from sprint.backlog.model import Item
from sprint.backlog.reader import NoBoxes, read
from sprint.branch import backlog_commits, journal, trailers
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import backlog_file, read_view
from sprint.remote.sharing import synced
from sprint.settings.schema import Settings
from sprint.store.endings import Held
from sprint.store.project import Project
from sprint.system import files
from sprint.system.errors import MachineError, SprintError
from sprint.system.text import count, one_line

MAX_LENGTH = 10_000

_OWN_BULLET = re.compile(r"^(?:[-*+] )?(?:\[ \] )?")
_PLACES_TRIED = 20


def titles(lines: list[str]) -> list[str]:
    texts = [text for text in map(_title, lines) if text]
    if not texts or max(map(len, texts)) > MAX_LENGTH:
        raise SprintError(f"an item is one line of 1 to {MAX_LENGTH:,} characters; give its text")
    return texts


def add(project: Project, lines: list[str]) -> list[Item]:
    texts = titles(lines)
    what = one_line(texts[0], 60) if len(texts) == 1 else count(len(texts), "item")
    message = trailers.compose(
        f"chore(backlog): add {what}", "", {trailers.OUTCOME: CommitOutcome.ADDED}
    )
    with synced(project):
        journal.repair(project)
        settings = project.settings(project.branch())
        try:
            before = (view := read_view(project)).data
            backlog_commits.edit(project, view, lambda data: _with(data, texts, settings), message)
        except NoBoxes:
            if not (file := backlog_file(project)):
                raise
            before = b""
            files.rewrite(file, lambda data: _with(data, texts, settings))
        except Held as held:
            raise MachineError(f"nothing was added: {held.reason}") from None
        return _new(before, read_view(project).data, settings)


def count_equal_items(project: Project, line: str) -> int:
    return sum(item.title == _title(line) for item in read_view(project).backlog.items)


def _title(line: str) -> str:
    return _OWN_BULLET.sub("", one_line(line))


def _with(data: bytes, texts: list[str], settings: Settings) -> bytes:
    for candidate in _candidates(data, texts, settings):
        new = _new(data, candidate, settings)
        if len(new) == len(texts) and not any(item.is_in_skipped_section for item in new):
            return candidate
    raise SprintError(f"{settings.backlog} has no place where an item would count; add it by hand")


def _candidates(data: bytes, texts: list[str], settings: Settings) -> Iterator[bytes]:
    """After the last unfinished item; else at the end of a list; else at the end of the file."""
    items = _items(data, settings)
    last_of_sections = list({item.headings: item for item in items}.values())
    anchors = [item for item in items if item.unfinished][-1:] + last_of_sections[::-1]
    for anchor in anchors[:_PLACES_TRIED]:
        yield editor.add_after(data, anchor, *texts)
    for heading in ("", settings.section or "Backlog"):
        yield editor.append(data, heading, *texts)


def _new(before: bytes, after: bytes, settings: Settings) -> list[Item]:
    old = {item.key.address for item in _items(before, settings)}
    return [item for item in _items(after, settings) if item.key.address not in old]


def _items(data: bytes, settings: Settings) -> list[Item]:
    try:
        return read(data, settings.backlog, settings.rules).items if data.strip() else []
    except NoBoxes:
        return []
