"""Turn a Markdown outline into backlog items."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from sprint.backlog import names
from sprint.backlog.model import Backlog, Bullet, Item, ItemState, Key, Rules
from sprint.backlog.outline import Heading, Outline, outline, plain_spaces
from sprint.backlog.waiting import mark_waiting
from sprint.system.errors import BacklogError, suggest
from sprint.system.text import digest

_DEFERRED = re.compile(r"(?i:\((?:blocked|deferred)\b)|[-—–] DEFERRED\b")
_STRUCK = re.compile(r"~~((?:(?!~~).)+)~~", re.DOTALL)
_PARKED = re.compile(r"sprint: parked\b[ —–:-]*")
_DIRECTIVE = re.compile(r"(needs|check|agent):\s*(?=`)", re.IGNORECASE)
_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)
_DEPENDS_ON = re.compile(r"\(depends on ([^()]+)\)", re.IGNORECASE)
_MARKS = re.compile(r"\[[ xX]\]|~~")


class NoBoxes(BacklogError):
    pass


@dataclass(slots=True)
class _Group:
    """The blocks that make one item."""

    top: Heading | Bullet
    headings: tuple[Heading, ...]
    bullets: list[Bullet]
    end: int


@lru_cache(maxsize=2)
def read(data: bytes, origin: str, rules: Rules) -> Backlog:
    """Parse a backlog. Results are cached and shared, so callers must not modify them."""
    document = outline(data, origin)
    prose = _prose_by_heading(document)
    items = [_item(group, document, prose, rules) for group in _groups(document)]
    _require_section(document, origin, rules.section)
    if not items:
        hint = "".join(f"; line {line + 1} {text}" for line, text in document.warnings[:1])
        problem = "has no boxes" if data.strip() else "is empty"
        raise NoBoxes(f"{origin}: the backlog {problem}{hint or '; add `- [ ] a task`'}")
    _assign_keys(items)
    warnings = [(line + 1, text) for line, text in document.warnings]
    warnings += mark_waiting(items, rules.order, origin)
    return Backlog(items, [f"{origin}:{line}: {text}" for line, text in sorted(warnings)])


def _groups(document: Outline) -> Iterator[_Group]:
    headings: tuple[Heading, ...] = ()
    group: _Group | None = None
    for block in document.blocks:
        if group and _belongs(block, group.top):
            group.bullets += [block] if isinstance(block, Bullet) else []
            continue
        if group:
            group.end = min(group.end, block.line)
            yield group
        group = None
        if isinstance(block, Heading):
            headings = tuple(outer for outer in headings if outer.level < block.level)
            if names.TASK_HEADING.match(block.text):
                group = _Group(block, headings, [], len(document.lines))
            headings += (block,)
        elif block.mark is not None:
            group = _Group(block, headings, [block], block.end)
    if group:
        yield group


def _belongs(block: Heading | Bullet, top: Heading | Bullet) -> bool:
    if isinstance(top, Bullet):
        return block.line < top.end
    return isinstance(block, Bullet) or block.level > top.level


def _prose_by_heading(document: Outline) -> dict[int, str]:
    """Map each heading's line to its prose.

    The key -1 is the top of the file, including the prose under the title.
    """
    headings = [block for block in document.blocks if isinstance(block, Heading)]
    owners = [-1, *(heading.line for heading in headings)]
    if headings and headings[0].level == 1 and not names.TASK_HEADING.match(headings[0].text):
        owners[1] = -1
    found: dict[int, list[str]] = {}
    for block in document.prose:
        owner = owners[bisect_left(headings, block.start, key=lambda heading: heading.line)]
        found.setdefault(owner, []).append(
            "".join(document.lines[block.start : block.stop]).strip()
        )
    return {line: "\n\n".join(texts) for line, texts in found.items()}


def _item(group: _Group, document: Outline, prose: dict[int, str], rules: Rules) -> Item:
    struck = _STRUCK.fullmatch(group.top.text)
    title = " ".join((struck[1] if struck else group.top.text).split())
    name, description = names.split_title(title)
    notes = [b for b in group.bullets if b.mark is None and _PARKED.match(b.text)]
    open_boxes = [b for b in group.bullets if b.mark == " " and not _why_skipped(b)]
    state, reason = _state(group, open_boxes, notes, rules)
    if state == ItemState.DONE and open_boxes:
        document.warnings.append((open_boxes[0].line, "an open box under a ticked one is no item"))
    directives = _directives(group.bullets, document.warnings)
    around = (-1, *(heading.line for heading in group.headings))
    return Item(
        line=group.top.line + 1,
        heading_level=group.top.level if isinstance(group.top, Heading) else 0,
        title=title,
        name=name,
        description=description,
        source="".join(document.lines[group.top.line : group.end]).rstrip(),
        wording=_wording(group, document.lines, notes),
        headings=tuple(heading.text for heading in group.headings),
        prose=tuple(prose[line] for line in around if line in prose),
        state=state,
        reason=reason,
        open_boxes=open_boxes,
        ticked_boxes=[b for b in group.bullets if b.mark in ("x", "X")],
        parked_notes=notes,
        needs=directives["needs"] + _depends_on(title),
        checks=directives["check"],
        agent="".join(directives["agent"][-1:]),
        is_in_skipped_section=bool(
            _skipped_section(group.headings, rules) or _outside_section(group, rules.section)
        ),
    )


def _state(
    group: _Group, open_boxes: list[Bullet], notes: list[Bullet], rules: Rules
) -> tuple[ItemState, str]:
    if isinstance(group.top, Bullet):
        done = group.top.mark in ("x", "X")
        skipped = _why_skipped(group.top) or _skipped_section(group.headings, rules)
    else:
        done = not open_boxes and any(b.mark in ("x", "X") for b in group.bullets)
        skipped = _why_deferred(group.top.text) if open_boxes else "has no open box to tick"
    if done:
        return ItemState.DONE, ""
    if skipped := skipped or _outside_section(group, rules.section):
        return ItemState.SKIPPED, skipped
    if notes:
        return ItemState.PARKED, " ".join(_PARKED.sub("", notes[-1].text, count=1).split())
    return ItemState.OPEN, ""


def _why_skipped(box: Bullet) -> str:
    if box.optional or box.mark != " ":
        return f"marked [{box.mark}]{'*' if box.optional else ''}"
    return _why_deferred(box.text) if box.text else "has no text"


def _why_deferred(text: str) -> str:
    if _STRUCK.match(text):
        return "struck through"
    deferred = _DEFERRED.search(text)
    return f"says {deferred[0].lstrip('(-—– ').lower()}" if deferred else ""


def _skipped_section(headings: tuple[Heading, ...], rules: Rules) -> str:
    skipped = (h.text for h in headings if _is_named(h.text, rules.skip_sections))
    chosen = any(_is_named(h.text, (rules.section,)) for h in headings[-1:])
    return "" if chosen else next((f"under {text}" for text in skipped), "")


def _outside_section(group: _Group, section: str) -> str:
    if not section or any(
        _is_named(block.text, (section,)) for block in (*group.headings, group.top)
    ):
        return ""
    return f"not under {section}"


@lru_cache(maxsize=256)
def _is_named(heading: str, wanted: tuple[str, ...]) -> bool:
    spellings = (names.subject(heading), names.words(heading))
    return any(name and (names.words(name) or heading) in spellings for name in wanted)


def _require_section(document: Outline, origin: str, section: str) -> None:
    headings = [block.text for block in document.blocks if isinstance(block, Heading)]
    if section and not any(_is_named(heading, (section,)) for heading in headings):
        fix = suggest(section, headings) if headings else "remove the `section` setting"
        raise BacklogError(f"{origin}: no heading matches section = {section!r}; {fix}")


def _directives(bullets: list[Bullet], warnings: list[tuple[int, str]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {"needs": [], "check": [], "agent": []}
    for bullet in bullets:
        if bullet.mark is not None or not (label := _DIRECTIVE.match(bullet.text)):
            continue
        values = bullet.text[label.end() :]
        if re.fullmatch(r"(?:[\s,.]|and)*", _CODE_SPAN.sub("", values)):
            found[label[1].lower()] += [span[2].strip() for span in _CODE_SPAN.finditer(values)]
        else:
            warnings.append((bullet.line, f"`{label[1]}:` has text outside backticks, so is prose"))
    return found


def _depends_on(title: str) -> list[str]:
    listed = ",".join(_DEPENDS_ON.findall(title))
    return [name.strip("` ") for name in re.split(r",| and ", listed) if name.strip("` ")]


def _wording(group: _Group, lines: list[str], notes: list[Bullet]) -> str:
    noted = {line for note in notes for line in range(note.line, note.text_end)}
    text = "".join(lines[n] for n in range(group.top.line, group.end) if n not in noted)
    without_bullet = text[text.find("[") :] if isinstance(group.top, Bullet) else text
    return digest(" ".join(_MARKS.sub("", plain_spaces(without_bullet)).split()))


def _assign_keys(items: list[Item]) -> None:
    equal_texts = Counter(item.title for item in items)
    places: Counter[tuple[str, ...]] = Counter()
    for item in items:
        place = (item.title, *item.headings)
        places[place] += 1
        address = digest(*place, places[place])
        item.key = Key(digest(item.title) if equal_texts[item.title] == 1 else address, address)
