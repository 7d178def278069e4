"""Find the `<task>` blocks of a plan.

They are found by their lines. Markdown ends HTML at a blank line, so it would misread their text.
"""

import re

from msgspec import Struct

from sprint.backlog.model import ADDED_BOX, Bullet
from sprint.backlog.outline import Outline, parse, plain_spaces
from sprint.system.patterns import regex

_TASK = regex(r"\s*(?:<tasks>\s*)?<task(?=[\s>]|$)")
_END_OF_TASK = regex(r"(?<!`)</task>|^\s*<task\s[^<>]*/>")
_OPENING = regex(r"\s*<(?!details)([a-z][\w-]*)(?:\s[^<>]*)?>")
_CLOSING = regex(r"</([\w-]+)>$")
_FENCE = regex(r"\s*(`{3,}+(?!.*`)|~{3,})")
_ATTRIBUTE = regex(r"""\s([\w-]+)=(?:"([^"]*)"|'([^']*)')""")
_BOX = regex(r"^\s*[-*+] \[.\] ", re.MULTILINE)
_OWN_LINE = regex(
    rf"\s*[-*+] (?:\[(.)\] (~*{ADDED_BOX}~*)|((?:sprint: parked|needs:|check:|agent:).*))"
)
_TITLES = ("name", "n", "title", "decision", "what-built", "description")
_NEEDS = ("depends_on", "depends-on", "depends", "dependencies")
_MAX_TITLE = 200


class Tag(Struct):
    lines: range  # from `<task>` to `</task>`
    end: int  # after the bullets below it
    bullets: list[Bullet]  # its tick, its parking note and its directives
    title: str
    facts: dict[str, object]  # its attributes, and `dependencies`


class Tags(Struct):
    tasks: list[Tag] = []
    others: list[range] = []  # such as `<success_criteria>` blocks
    unclosed: list[int] = []

    @property
    def lines(self) -> set[int]:
        spans = (*self.others, *(range(task.lines.start, task.end) for task in self.tasks))
        return {line for span in spans for line in span}


def find(document: Outline) -> Tags:
    found = Tags()
    if not any("<task" in line for line in document.lines):
        return found
    lines = [plain_spaces(line).rstrip() for line in document.lines]
    opened: dict[str, int] = {}
    number = document.front_matter.stop
    while number < len(lines):
        if _TASK.match(lines[number]):
            opened.clear()  # a block that holds tasks is no prose
            number = _add_task(found, lines, number)
        else:
            _note_other_block(found.others, opened, lines[number], number)
            number = _next_line_outside_code(lines, number)
    return found


def outline_around(document: Outline, tags: Tags, origin: str) -> Outline:
    """The file without its tasks, and with each of its other blocks as prose."""
    left_out = tags.lines
    lines = [plain_spaces(line.rstrip("\r\n")) for line in document.lines]
    for number in left_out:  # a blank line ends HTML, and a rule ends a list
        lines[number] = "***" if number - 1 in left_out else ""
    result = parse(document.lines, lines, origin)

    def end_before_tags(end: int) -> int:
        while end and (end - 1 in left_out or not lines[end - 1].strip()):
            end -= 1
        return end

    for block in result.blocks:
        block.end = end_before_tags(block.end)
    prose = (range(span.start, end_before_tags(span.stop)) for span in result.prose)
    result.prose = sorted([*prose, *tags.others], key=lambda span: span.start)
    return result


def _add_task(found: Tags, lines: list[str], start: int) -> int:
    """Add the task that opens at this line, and return the line at which to go on."""
    for number in range(start, len(lines)):
        if number > start and _TASK.match(lines[number]):
            break
        if _END_OF_TASK.search(lines[number]):
            task = _task(lines, range(start, number + 1))
            found.tasks += [task] if task.title else []
            return task.end
    found.unclosed.append(start)
    return start + 1


def _task(lines: list[str], span: range) -> Tag:
    text = "\n".join(lines[span.start : span.stop]).replace("<tasks>", "", 1)
    opening, _, body = text.partition(">")
    attributes = {name: double or single for name, double, single in _ATTRIBUTE.findall(opening)}
    before_options = body.partition("<options>")[0]  # each option has a name too
    title = _first_of(_TITLES, attributes, before_options) or _first_line(body)
    needs = re.findall(r"[^,\[\]\s][^,\[\]]*", _first_of(_NEEDS, attributes, body))
    bullets = _bullets_below(lines, span.stop)
    end = bullets[-1].end if bullets else span.stop
    return Tag(span, end, bullets, title[:_MAX_TITLE], {**attributes, "dependencies": needs})


def _first_of(names: tuple[str, ...], attributes: dict[str, str], body: str) -> str:
    """The text of the first of these that the task has, as an attribute or as a child."""
    for name in names:
        child, closed, _ = body.partition(f"<{name}>")[2].partition(f"</{name}>")
        if text := " ".join(attributes.get(name, child if closed else "").split()):
            return text
    return ""


def _first_line(body: str) -> str:
    """Empty if the block holds boxes, since it then only wraps a list of items."""
    text = "" if _BOX.search(body) else re.sub(r"<[^<>]*>", "\n", body)
    return text.strip().partition("\n")[0].strip()


def _bullets_below(lines: list[str], start: int) -> list[Bullet]:
    bullets = []
    for number in range(start, len(lines)):
        if own := _OWN_LINE.fullmatch(lines[number]):
            bullets.append(Bullet(number, number + 1, number + 1, own[2] or own[3], own[1]))
        elif lines[number]:
            break
    return bullets


def _note_other_block(blocks: list[range], opened: dict[str, int], line: str, number: int) -> None:
    if opening := _OPENING.match(line):
        opened.setdefault(opening[1], number)
    if (closing := _CLOSING.search(line)) and closing[1] in opened:
        start = opened.pop(closing[1])
        while blocks and blocks[-1].stop > start:
            start = min(start, blocks.pop().start)
        blocks.append(range(start, number + 1))


def _next_line_outside_code(lines: list[str], number: int) -> int:
    """The line after this one, or after the fenced code or the comment that it opens."""
    if fence := _FENCE.match(lines[number]):
        ends = (n for n in range(number + 1, len(lines)) if lines[n].lstrip().startswith(fence[1]))
    elif lines[number].lstrip().startswith("<!--"):
        ends = (n for n in range(number, len(lines)) if "-->" in lines[n])
    else:
        return number + 1
    return next(ends, len(lines)) + 1
