"""The Markdown structure that matters to a backlog: headings, bullets and prose."""

import re
from bisect import bisect_left
from functools import lru_cache, partial

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from msgspec import Struct

from sprint.backlog.model import MAX_BYTES, MAX_DEPTH, Bullet
from sprint.system.errors import BacklogError
from sprint.system.patterns import regex

BOM = "\ufeff"

_LINE = regex(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NO_BREAK_SPACE = regex("[\u00a0\u2007\u202f]")
_BOX = regex(r"\[(.)\](\*?)(?:\s+|$)")
_NEAR_MISS = regex(
    r"\s*(?:(?:[-*+]|\d+[.)])(?:\s*\[(?:\s{2,})?\](?!\()|\[[ xX]\]|\s+\[ \][^\s*(]|\s+\*\*\[ \])"
    r"|(?:[•–—]\s*)?\[ \]\s|\x1b\[[\d;]*m.*\[ \]\s)"  # the last is pasted with colour codes
)


class Heading(Struct):
    line: int
    level: int
    text: str
    end: int


class Outline(Struct):
    lines: list[str]  # as written, with their line ends
    blocks: list[Heading | Bullet] = []  # in the order of the file
    prose: list[range] = []  # top-level blocks that hold no box
    paragraphs: list[tuple[int, str]] = []  # outside quotes, by line
    front_matter: range = range(0)  # its lines, with both fences
    warnings: list[tuple[int, str]] = []

    @property
    def headings(self) -> list[Heading]:
        return [block for block in self.blocks if isinstance(block, Heading)]

    @property
    def sections(self) -> list[tuple[Heading, int]]:
        """Each heading, with the line at which the next one begins or the file ends."""
        ends = [*(heading.line for heading in self.headings[1:]), len(self.lines)]
        return list(zip(self.headings, ends, strict=False))

    def paragraphs_in(self, start: int, end: int) -> list[str]:
        first, last = (bisect_left(self.paragraphs, (line, "")) for line in (start, end))
        return [text for _, text in self.paragraphs[first:last]]

    def text(self, start: int, end: int) -> str:
        return "".join(self.lines[start:end])


def split_lines(text: str) -> list[str]:
    """Split where Markdown does; `str.splitlines` also splits at form feeds and the like."""
    return _LINE.findall(text)


def plain_spaces(text: str) -> str:
    return _NO_BREAK_SPACE.sub(" ", text)


def outline(data: bytes, origin: str) -> Outline:
    written = split_lines(_decode(data, origin).removeprefix(BOM))
    return parse(written, [plain_spaces(line.rstrip("\r\n")) for line in written], origin)


def parse(written: list[str], lines: list[str], origin: str) -> Outline:
    """Outline the written lines by the Markdown of `lines`, which has one for each."""
    result = Outline(written)
    result.front_matter = _front_matter(lines)
    lines[: result.front_matter.stop] = [""] * result.front_matter.stop
    tokens = _parser(origin).parse("\n".join(lines) + "\n")
    quotes = 0
    for index, token in enumerate(tokens):
        quotes += token.nesting if token.tag == "blockquote" else 0
        if token.map and token.level == 0 and token.type not in ("heading_open", "hr"):
            result.prose.append(range(*token.map))
        if token.map and not quotes:
            _add_block(result, tokens[index : index + 3], lines, *token.map)
    return result


def _decode(data: bytes, origin: str) -> str:
    if len(data) > MAX_BYTES:
        raise BacklogError(
            f"{origin}: larger than {MAX_BYTES // 10**6} MB, the limit for a backlog; "
            "move finished items to another file"
        )
    if b"\0" in data:
        raise BacklogError(f"{origin}: not UTF-8 text (it may be UTF-16); save it as UTF-8")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise BacklogError(
            f"{origin}:{line}: the encoding is not UTF-8; save it as UTF-8"
        ) from None


def _front_matter(lines: list[str]) -> range:
    """A `---` with no `key:` under it is a horizontal rule, not front matter."""
    fence = lines[0].rstrip() if lines else ""
    if fence not in ("---", "+++"):
        return range(0)
    end = next((n for n, line in enumerate(lines) if n and line.rstrip() in (fence, "...")), 0)
    first = next((line for line in lines[1:end] if line.strip() and line[0] != "#"), "")
    return range(end + 1 if re.match(r"[\w\"'][\w\"' .-]*[:=]", first) else 0)


@lru_cache(maxsize=2)
def _parser(origin: str) -> MarkdownIt:
    # Past `maxNesting` the parser drops the rest of the file in silence, so refuse before that.
    parser = MarkdownIt("commonmark", {"maxNesting": 4 * MAX_DEPTH})
    parser.block.ruler.before("table", "depth", partial(_refuse_depth, origin))
    return parser.disable(["inline", "text_join", "reference"])


def _refuse_depth(origin: str, state: StateBlock, line: int, _end: int, _silent: bool) -> bool:
    if state.level > 2 * MAX_DEPTH:  # a list and its item are a level each
        raise BacklogError(
            f"{origin}:{line + 1}: nested more than {MAX_DEPTH} levels deep; flatten the list"
        )
    return False


def _add_block(
    result: Outline, tokens: list[Token], lines: list[str], start: int, end: int
) -> None:
    token = tokens[0]
    if token.type == "heading_open" and token.level == 0:
        result.blocks.append(Heading(start, int(token.tag[1]), tokens[1].content, end))
    elif token.type == "list_item_open" and (bullet := _bullet(tokens, end)):
        result.blocks.append(bullet)
        if bullet.mark is not None and result.prose and start in result.prose[-1]:
            result.prose.pop()
    elif token.type == "inline":
        result.paragraphs.append((start, token.content))
        result.warnings += [
            (line, "looks like a box but is not one; write `- [ ] text`")
            for line in range(start, end)
            if "[" in lines[line] and _NEAR_MISS.match(lines[line])
        ]
    elif _never_closed(token, lines[end - 1], end - start) and "[ ]" in token.content:
        result.warnings.append((start, "this block is never closed, so it hides the boxes below"))


def _bullet(tokens: list[Token], end: int) -> Bullet | None:
    # A lone `-` under an item turns its paragraph into a heading, so accept either.
    if len(tokens) < 3 or tokens[1].markup.startswith("#") or tokens[2].type != "inline":
        return None
    text, (line, text_end) = tokens[2].content, tokens[2].map or (0, 0)
    if box := _BOX.match(text):
        return Bullet(line, text_end, end, text[box.end() :], box[1], optional=bool(box[2]))
    return Bullet(line, text_end, end, text, None)


def _never_closed(token: Token, last_line: str, length: int) -> bool:
    if token.type == "fence":
        return length == 1 or not last_line.strip().startswith(token.markup)
    is_comment = token.type == "html_block" and token.content.lstrip().startswith("<!--")
    return is_comment and "-->" not in token.content
