"""Diffs and output as the page shows them: lines with numbers and colours, and the first error."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count, groupby
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments import lexers
from pygments.lexer import Lexer
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType
from pygments.util import ClassNotFound

from sprint.report.excerpts import Excerpt
from sprint.system.log_file import first_error
from sprint.system.patterns import regex

_HUNK = regex(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "add", "-": "del", " ": "same"}
_CLASSES = {  # of page.css
    Comment: "c",
    String: "s",
    Number: "n",
    Keyword: "k",
    Name.Tag: "k",
    Name.Function: "f",
    Name.Class: "f",
}
_LINES_BEFORE_ERROR = 3


class DiffLine(NamedTuple):
    kind: str  # "add", "del", "same" or "hunk"
    number: int | None  # in the new file, or for a deleted line in the old one
    markup: Markup


class SplitOutput(NamedTuple):
    folded: list[str]
    before: list[str]
    error: str  # empty if no line names one
    after: list[str]


def diff_lines(file: Excerpt) -> Iterator[DiffLine]:
    lexer = _lexer_for(file.change.path.rpartition("/")[2])
    starts = [n for n, line in enumerate(file.lines) if _HUNK.match(line)]
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        yield from _hunk(lexer, file.lines[start], file.lines[start + 1 : end])


def split_output(text: str) -> SplitOutput:
    """Split it so that the first error is in view. Without one, the end is."""
    lines, error = text.splitlines(), first_error(text)
    place = next(n for n, line in enumerate(lines) if error in line) if error else len(lines)
    start = place - (_LINES_BEFORE_ERROR if error else 20)
    start = start if start > _LINES_BEFORE_ERROR else 0
    failing = lines[place] if error else ""
    return SplitOutput(lines[:start], lines[start:place], failing, lines[place + 1 :])


def _hunk(lexer: Lexer, header: str, lines: list[str]) -> Iterator[DiffLine]:
    """Colour each side by itself, since a string or a comment may span lines of only one."""
    old_start, new_start = map(int, _HUNK.findall(header)[0])
    old = zip(count(old_start), _coloured(lexer, lines, "-"))
    new = zip(count(new_start), _coloured(lexer, lines, "+"))
    yield DiffLine("hunk", None, escape(header))
    for line in lines:
        if (mark := line[:1]) not in _KINDS:
            yield DiffLine("hunk", None, escape(line))
            continue
        if mark == " ":
            next(old)
        number, markup = next(old if mark == "-" else new)
        yield DiffLine(_KINDS[mark], number, mark + markup)


def _coloured(lexer: Lexer, lines: list[str], mark: str) -> list[Markup]:
    """The markup of the lines on one side of a hunk. Text that a lexer would alter stays plain."""
    side = [line[1:] for line in lines if line[:1] in (mark, " ")]
    text = "".join(f"{line}\n" for line in side)
    tokens = [(_class_of(kind), part) for _, kind, part in lexer.get_tokens_unprocessed(text)]
    if "".join(part for _, part in tokens) != text:
        return list(map(escape, side))
    joined = groupby(tokens, key=lambda token: token[0])
    parts = (_marked(name, "".join(part for _, part in group)) for name, group in joined)
    return list(map(Markup, "".join(parts).split("\n")))


def _marked(name: str, text: str) -> str:
    safe = str(escape(text))
    if not name:
        return safe
    return "\n".join(line and f'<i class="{name}">{line}</i>' for line in safe.split("\n"))


@lru_cache
def _class_of(token: _TokenType) -> str:
    return next((_CLASSES[kind] for kind in token.split() if kind in _CLASSES), "")


def _lexer_for(name: str) -> Lexer:
    """Looking a lexer up is slow, so files with the same ending share one."""
    stem, dot, ending = name.rpartition(".")
    return _lexer_named(f"a.{ending}" if stem and dot else name)


@lru_cache
def _lexer_named(name: str) -> Lexer:
    try:
        return lexers.get_lexer_for_filename(name)
    except ClassNotFound:
        return lexers.get_lexer_by_name("text")
