"""Turn Markdown files into backlog items."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePath

from sprint.backlog import grouping, kinds, names, shapes, subtasks, waiting
from sprint.backlog.grouping import Group
from sprint.backlog.model import PARKED, Backlog, Bullet, Item, ItemState, Key, Rules
from sprint.backlog.outline import Heading, Outline, outline, plain_spaces
from sprint.system.errors import BacklogError, suggest
from sprint.system.patterns import regex
from sprint.system.text import digest

_DIRECTIVE = regex(r"(needs|check|agent):\s*(?=`)", re.IGNORECASE)
_CODE_SPAN = regex(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", re.DOTALL)
_MARKS = regex(r"\[[ xX]\]|~~")
_STRUCK = regex(r"~~((?:(?!~~).)+)~~", re.DOTALL)
_DEFERRED = regex(r"(?i:\((?:blocked|deferred)\b)|[-—–] DEFERRED\b")
_STATUS = regex(r"^\W*status[*_]*:\W*(.*)", re.IGNORECASE | re.MULTILINE)
_DROPPED = regex(r"cancel|won.?t|draft|defer|block|archiv|skip|reject")
_FOR_A_PERSON = regex(r"checkpoint|manual|human")  # as the type of a `<task>`
_IN_PROGRESS = ("~", "/")


class NoBoxes(BacklogError):
    pass


def read(data: bytes, origin: str, rules: Rules) -> Backlog:
    """Parse one file. Results are cached and shared, so callers must not modify them."""
    return read_all(((origin, data),), origin, rules)


@lru_cache(maxsize=2)
def read_all(files: tuple[tuple[str, bytes], ...], origin: str, rules: Rules) -> Backlog:
    """Parse the files of one backlog, given by name and content, in their order."""
    readings = {name: shapes.read(outline(data, name), name, rules) for name, data in files}
    documents = {name: reading.document for name, reading in readings.items()}
    items = [item for name, reading in readings.items() for item in _items(*reading, name, rules)]
    if not (rules.is_folder and origin in documents):  # one plan of several need not have it
        _require_section(documents.values(), origin, rules.section)
    if not items:
        raise NoBoxes(f"{origin}: {_why_no_items(documents, rules)}")
    for item, text in waiting.mark_waiting(items, rules.order):
        documents[item.file].warnings.append((item.line - 1, text))
    warnings = [
        f"{name}:{line + 1}: {text}"
        for name, document in documents.items()
        for line, text in sorted(document.warnings)
    ]
    return Backlog(items, warnings)


def _why_no_items(documents: dict[str, Outline], rules: Rules) -> str:
    for name, document in documents.items():
        if name.endswith((".json", ".yaml", ".yml")) or document.text(0, 1).startswith("{"):
            return "this is not Markdown; `sprint import` reads a prd.json or a tasks.json"
    near_misses = (each for d in documents.values() for each in d.warnings if not rules.is_folder)
    hint = next((f"line {line + 1} {text}" for line, text in near_misses), "")
    with_text = [name for name, document in documents.items() if "".join(document.lines).strip()]
    if not with_text:
        return "the backlog is empty; add `- [ ] a task`, or run `sprint plan GOAL`"
    plans = [name for name in with_text if not _is_only_a_title(documents[name])]
    advice = shapes.planner_advice(plans[0]) if plans else "run `sprint plan GOAL`"
    return f"the backlog has no boxes; {hint or 'add `- [ ] a task`'}, or {advice}"


def _is_only_a_title(document: Outline) -> bool:
    written = [line for line in document.lines if line.strip()]
    return len(written) == 1 and written[0].startswith("# ")


def _items(document: Outline, found: list[Group], origin: str, rules: Rules) -> list[Item]:
    if not found:
        if "".join(document.lines).strip() and PurePath(origin).stem.upper() != "README":
            warning = f"has no item, so nothing in it is built; {shapes.planner_advice(origin)}"
            document.warnings += [(0, warning)] * rules.is_folder
        return []
    prose, parents = grouping.prose_by_heading(document), grouping.parent_texts(document, found)
    items = [_item(group, document, origin, prose, rules) for group in found]
    plan = "" if found[0].is_whole_file else grouping.sections_without_work(document, found)
    for item, group in zip(items, found, strict=True):
        item.plan = plan
        item.parents = tuple(parents[parent.line] for parent in group.parents)
        document.warnings += _left_undone(group, item)
    _assign_keys(items, (PurePath(origin).name,) if rules.is_folder else ())
    about_needs = ((h, end) for h, end in document.sections if "dependenc" in h.text.lower())
    if sentences := [p for h, end in about_needs for p in document.paragraphs_in(h.end, end)]:
        waiting.add_written_needs(items, sentences)
    doubts = kinds.classify(items, grouping.title_of(document))
    document.warnings += [(line - 1, text) for line, text in doubts]
    document.warnings += subtasks.ignored_needs(items)
    return items


def _left_undone(group: Group, item: Item) -> Iterator[tuple[int, str]]:
    """Warnings about skipped work that the author still expects to be done."""
    if item.is_in_skipped_section or group.skipped or group.is_criterion:
        return
    for box in (box for box in group.bullets if box.mark in _IN_PROGRESS):
        yield box.line, f"in progress (`[{box.mark}]`), so it is skipped; write `[ ]` to build it"
    if item.state == ItemState.SKIPPED and item.reason == _why_not_for_agents(group):
        yield group.top.line, "a step for a person, so it is skipped and later tasks do not wait"


def _item(
    group: Group, document: Outline, origin: str, prose: dict[int, str], rules: Rules
) -> Item:
    top, source = group.top, document.text(group.top.line, group.end).rstrip()
    struck = _STRUCK.fullmatch(top.text)
    title = " ".join((struck[1] if struck else top.text).split())
    name, description = names.split_title(title, group.lead)
    notes = [b for b in group.bullets if b.is_parking_note]
    open_boxes = [b for b in group.bullets if b.mark == " " and not _why_skipped(b)]
    state, reason = _state_of(group, source, open_boxes, notes, rules)
    if state == ItemState.DONE and open_boxes and not (group.is_whole_file or group.has_own_box):
        document.warnings.append((open_boxes[0].line, "an open box under a ticked one is no item"))
    directives = _directives(group.bullets, document.warnings)
    owners = () if group.is_whole_file else (grouping.TOP, *(h.line for h in group.headings))
    paragraphs = (p for p in document.paragraphs_in(top.line, group.end) if not _DIRECTIVE.match(p))
    in_skipped = names.skipped_section(group.headings, rules)
    return Item(
        file=origin,
        line=top.line + 1,
        heading_level=top.level if isinstance(top, Heading) else 0,
        first_box_line=top.end,
        title=title,
        name=name,
        description=description,
        source=source,
        wording=_wording(group, document.lines, notes),
        headings=tuple(heading.text for heading in group.headings),
        prose=tuple(prose[line] for line in owners if line in prose),
        state=state,
        reason=reason,
        open_boxes=open_boxes,
        ticked_boxes=[b for b in group.bullets if b.mark in ("x", "X")],
        parked_notes=notes,
        needs=directives["needs"] + waiting.depends_on(title),
        checks=directives["check"],
        agent="".join(directives["agent"][-1:]),
        is_in_skipped_section=bool(in_skipped or _outside_section(group, rules.section)),
        aliases=waiting.aliases(title, group.facts),
        written_needs=waiting.written_needs(title, paragraphs, group.facts),
        is_tag=group.is_tag,
        has_own_box=group.has_own_box,
    )


def _require_section(documents: Iterable[Outline], origin: str, section: str) -> None:
    headings = [heading.text for each in documents for heading in each.headings]
    if section and not any(names.is_named(heading, (section,)) for heading in headings):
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


def _wording(group: Group, lines: list[str], notes: list[Bullet]) -> str:
    noted = {line for note in notes for line in range(note.line, note.text_end)}
    text = "".join(lines[n] for n in range(group.top.line, group.end) if n not in noted)
    without_bullet = text[text.find("[") :] if isinstance(group.top, Bullet) else text
    return digest(" ".join(_MARKS.sub("", plain_spaces(without_bullet)).split()))


def _assign_keys(items: list[Item], scope: tuple[str, ...]) -> None:
    equal_texts = Counter(item.title for item in items)
    places: Counter[tuple[str, ...]] = Counter()
    for item in items:
        place = (*scope, item.title, *item.headings)
        places[place] += 1
        address = digest(*place, places[place])
        is_unique = equal_texts[item.title] == 1
        item.key = Key(digest(*scope, item.title) if is_unique else address, address)


def _state_of(
    group: Group, source: str, open_boxes: list[Bullet], notes: list[Bullet], rules: Rules
) -> tuple[ItemState, str]:
    """The state, and the reason for one that is skipped or parked."""
    if isinstance(group.top, Bullet):
        done = group.top.mark in ("x", "X")
        skipped = _why_skipped(group.top) or names.skipped_section(group.headings, rules)
        skipped = skipped or ("a criterion, not a task" if group.is_criterion else "")
    elif _is_told_by_boxes(group):
        done = not open_boxes and any(b.mark in ("x", "X") for b in group.bullets)
        skipped = _why_deferred(group.top.text) if open_boxes else "has no open box to tick"
    else:
        written = None if group.is_tag else _STATUS.search(source)
        done, skipped = _by_status(written[1] if written else "")
        done = done or names.says_done(group.top.text)
        skipped = skipped or _why_deferred(group.top.text)
        skipped = skipped or ("" if open_boxes else names.skipped_section(group.headings, rules))
    is_closed, is_dropped = _by_status(group.facts.get("status"))
    if done or is_closed:
        return ItemState.DONE, ""
    skipped = skipped or is_dropped or group.skipped or _why_not_for_agents(group)
    if skipped := skipped or _outside_section(group, rules.section):
        return ItemState.SKIPPED, skipped
    if notes:
        return ItemState.PARKED, " ".join(PARKED.sub("", notes[-1].text, count=1).split())
    return ItemState.OPEN, ""


def _is_told_by_boxes(task: Group) -> bool:
    """Open criteria say nothing about a task, which may be marked as done in other ways."""
    if task.has_own_box and not any(x.is_added_box or x.mark in ("x", "X") for x in task.bullets):
        return False
    return any(bullet.mark is not None for bullet in task.bullets)


def _why_skipped(box: Bullet) -> str:
    if box.optional or box.mark != " ":
        return f"marked [{box.mark}]{'*' if box.optional else ''}"
    return _why_deferred(box.text) if box.text else "has no text"


def _why_not_for_agents(group: Group) -> str:
    is_for_a_person = group.is_tag and _FOR_A_PERSON.match(str(group.facts.get("type")))
    return "for a person" if is_for_a_person else ""


def _outside_section(group: Group, section: str) -> str:
    blocks = (*group.headings, group.top)
    if not section or any(names.is_named(block.text, (section,)) for block in blocks):
        return ""
    return f"not under {section}"


def _why_deferred(text: str) -> str:
    if _STRUCK.match(text):
        return "struck through"
    deferred = _DEFERRED.search(text)
    return f"says {deferred[0].lstrip('(-—– ').lower()}" if deferred else ""


def _by_status(status: object) -> tuple[bool, str]:
    """Whether a written status means done, and the reason to skip if it means that."""
    words = names.words(status) if isinstance(status, str) else ""
    reason = f"its status is {words[:40]}" if _DROPPED.match(words) else ""
    return bool(re.match(rf"(?:{names.FINISHED})\b", words)), reason
