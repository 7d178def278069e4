"""Cut a patch into per-file excerpts that fit the page's limits."""

import re
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest

from sprint.report.diffs import FileChange, Patch

MAX_FILES = 100
MAX_LINE_LENGTH = 300
MAX_FILE_LINES = 200
MAX_LANDING_LINES = 600
MAX_PAGE_LINES = 40_000

_FILE_START = re.compile(r"^(diff --git .*)\n", re.MULTILINE)
_STATUS = re.compile(r"^(new|deleted) file mode|^new mode (\d+)", re.MULTILINE)
_HUNK_START = re.compile(r"^(?=@@ )", re.MULTILINE)
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Excerpt:
    change: FileChange
    status: str  # such as "new" or "deleted"
    lines: list[str]
    is_cut: bool
    has_long_line: bool = False  # which is cut too
    is_flagged: bool = False


def of_patch(patch: Patch, changes: list[FileChange]) -> list[Excerpt]:
    parts = _FILE_START.split(patch.text)
    # A file that becomes a link has two sections under the same header.
    by_header = groupby(zip(parts[1::2], parts[2::2], strict=True), key=lambda part: part[0])
    sections = [[text for _, text in group] for _, group in by_header]
    complete = len(sections) if patch.is_whole else len(sections) - 1
    return [
        _excerpt(change, texts or [], is_whole=number < complete)
        for number, (change, texts) in enumerate(zip_longest(changes, sections[: len(changes)]))
    ]


def flagged_first(excerpts: list[Excerpt], paths: set[str]) -> list[Excerpt]:
    marked = [
        replace(each, is_flagged=True) if {each.change.path, each.change.old_path} & paths else each
        for each in excerpts
    ]
    return sorted(marked, key=lambda each: not each.is_flagged)


def within(excerpts: list[Excerpt], room: int) -> list[Excerpt]:
    """Cut the excerpts to `room` lines in total. Flagged and short files get their lines first."""
    kept = list(excerpts)
    turns = [(n >= MAX_FILES, not each.is_flagged, len(each.lines)) for n, each in enumerate(kept)]
    for number in sorted(range(len(kept)), key=turns.__getitem__):
        excerpt = kept[number]
        if len(excerpt.lines) > room:
            kept[number] = replace(excerpt, lines=excerpt.lines[:room], is_cut=True)
        room -= len(kept[number].lines)
    return kept


def _excerpt(change: FileChange, sections: list[str], *, is_whole: bool) -> Excerpt:
    hunks = "".join("".join(_HUNK_START.split(text, maxsplit=1)[1:]) for text in sections)
    lines = hunks.removesuffix("\n").split("\n", MAX_FILE_LINES) if hunks else []
    is_cut = len(lines) > MAX_FILE_LINES or not is_whole
    lines = [line.removesuffix("\r") for line in lines[:MAX_FILE_LINES]]
    has_long_line = any(len(line) > MAX_LINE_LENGTH for line in lines)
    return Excerpt(change, _status(sections), list(map(_visible, lines)), is_cut, has_long_line)


def _status(sections: list[str]) -> str:
    if len(sections) > 1:
        return "type changed"
    found = _STATUS.search("".join(sections))
    return (found[1] or f"mode {found[2]}") if found else ""


def _visible(line: str) -> str:
    """Characters that could hide or reorder code are spelt out, since a reviewer must see them."""
    line = line if len(line) <= MAX_LINE_LENGTH else f"{line[:MAX_LINE_LENGTH]}…"
    return _INVISIBLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", line)
