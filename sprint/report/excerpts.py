"""Cut a patch into per-file excerpts that fit the page's limits."""

import re
from collections.abc import Mapping
from itertools import groupby, zip_longest
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sprint.backlog.model import is_plan
from sprint.firing.gate import risks
from sprint.report import diffs
from sprint.report.diffs import FileChange, Patch
from sprint.system.git import Git
from sprint.system.patterns import regex

MAX_LINE_LENGTH = 300

_FILE_START = regex(r"^(diff --git .*)\n", re.MULTILINE)
_STATUS = regex(r"^(new|deleted) file mode|^new mode (\d+)", re.MULTILINE)
_HUNK_START = regex(r"^(?=@@ )", re.MULTILINE)
_INVISIBLE = regex(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class DiffLimits(NamedTuple):
    files: int  # of a change
    file_lines: int
    change_lines: int
    page_lines: int


IN_A_FILE = DiffLimits(files=100, file_lines=200, change_lines=600, page_lines=25_000)
ON_DEMAND = DiffLimits(files=300, file_lines=2000, change_lines=6000, page_lines=6000)


class Excerpt(Struct, frozen=True):
    change: FileChange
    status: str  # such as "new" or "deleted"
    lines: list[str]
    is_cut: bool
    has_long_line: bool = False  # which is cut too
    is_flagged: bool = False


def load(
    git: Git, has_flags: Mapping[str, bool], backlog: str, limits: DiffLimits
) -> dict[str, list[Excerpt]]:
    """Read the change of each commit in `has_flags`. The first commits get the page's room first.

    A commit that git lacks is left out: kept work is deleted after a while.
    """
    commits = diffs.existing(git, has_flags)
    changes, room = diffs.file_changes(git, commits), limits.page_lines
    patches, found = diffs.patches(git, commits), {}
    for commit in commits:
        patch = next(patches) if room else Patch(commit, "", is_whole=False)
        files = _of_patch(patch, changes.get(commit, []), limits.file_lines)
        files = [file for file in files if not is_plan(file.change.path, backlog)]
        if has_flags[commit]:
            files = _flagged_first(git, commit, files)
        found[commit] = _within(files, min(room, limits.change_lines), limits.files)
        room -= sum(len(file.lines) for file in found[commit])
    return found


def _of_patch(patch: Patch, changes: list[FileChange], most: int) -> list[Excerpt]:
    parts = _FILE_START.split(patch.text)
    # A file that becomes a link has two sections under the same header.
    by_header = groupby(zip(parts[1::2], parts[2::2], strict=True), key=lambda part: part[0])
    sections = [[text for _, text in group] for _, group in by_header]
    complete = len(sections) if patch.is_whole else len(sections) - 1
    return [
        _excerpt(change, texts or [], most, is_whole=number < complete)
        for number, (change, texts) in enumerate(zip_longest(changes, sections[: len(changes)]))
    ]


def _flagged_first(git: Git, commit: str, excerpts: list[Excerpt]) -> list[Excerpt]:
    """Mark the files in which tests are weakened, and put them first."""
    paths = [path for each in excerpts for path in each.change.paths]
    flagged = {risk.path for risk in risks.weakened_tests(git, commit, paths, old_tests_pass=False)}
    marked = [replace(x, is_flagged=not flagged.isdisjoint(x.change.paths)) for x in excerpts]
    return sorted(marked, key=lambda each: not each.is_flagged)


def _within(excerpts: list[Excerpt], room: int, most_files: int) -> list[Excerpt]:
    """Cut the excerpts to `room` lines in total. Flagged and short files get their lines first."""
    kept = list(excerpts)
    turns = [(n >= most_files, not each.is_flagged, len(each.lines)) for n, each in enumerate(kept)]
    for number in sorted(range(len(kept)), key=turns.__getitem__):
        excerpt = kept[number]
        if len(excerpt.lines) > room:
            kept[number] = replace(excerpt, lines=excerpt.lines[:room], is_cut=True)
        room -= len(kept[number].lines)
    return kept


def _excerpt(change: FileChange, sections: list[str], most: int, *, is_whole: bool) -> Excerpt:
    hunks = "".join("".join(_HUNK_START.split(text, maxsplit=1)[1:]) for text in sections)
    lines = hunks.removesuffix("\n").split("\n", most) if hunks else []
    is_cut = len(lines) > most or not is_whole
    lines = [line.removesuffix("\r") for line in lines[:most]]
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
