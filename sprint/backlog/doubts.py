"""The reasons to think that the items of a file are not what its author meant."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from sprint.backlog import criteria, grouping, names, numbered
from sprint.backlog.grouping import Group
from sprint.backlog.model import Bullet, Rules
from sprint.backlog.outline import Heading, Outline
from sprint.backlog.tags import Tags
from sprint.system.patterns import regex

_WORD_AND_NUMBER = regex(r"[\W_]*([^\W\d_]+)[ -]?(\d+(?:\.\d+)*[a-z]?)\b")
_REMARKS_DONE = regex(rf"(?i)[(\[] ?(?:{names.FINISHED})\b")  # as in "(completed in May)"
_MAX_LINES_NAMED = 20


class Doubt(NamedTuple):
    line: int
    text: str


def strongest(document: Outline, groups: list[Group], blocks: Tags, rules: Rules) -> Doubt | None:
    """Return the strongest doubt. Its text names the other lines to which it applies."""
    found = _all(document, groups, blocks, rules)
    if not (first := next(found, None)):
        return None
    alike = islice(takewhile(lambda each: each.text == first.text, found), _MAX_LINES_NAMED)
    others = ", ".join(str(each.line + 1) for each in alike)
    return Doubt(first.line, f"{first.text} (also at {others})") if others else first


def _all(document: Outline, groups: list[Group], blocks: Tags, rules: Rules) -> Iterator[Doubt]:
    """Yield the doubts, the strongest first."""
    if not groups:
        return
    if groups[0].is_whole_file:
        yield from _of_whole_file(document, groups[0], blocks, rules)
        return
    for task in blocks.tasks:
        if not grouping.owner(task.lines.start, groups):
            text = "this `<task>` is no item, since the file has other items"
            yield Doubt(task.lines.start, text)
    yield from _unread_tasks(document, groups, rules)
    yield from _only_criteria(document, groups, rules)
    yield from _of_tasks_without_boxes(groups)
    yield from _gaps_in_numbered_sections(document, groups, rules)
    yield from _criteria_beside_work(document, groups, rules)


def _of_whole_file(document: Outline, whole: Group, blocks: Tags, rules: Rules) -> Iterator[Doubt]:
    number = len(blocks.tasks) or len(next(numbered.of_each_kind(document, rules), []))
    if number > 1 and "id" not in whole.facts:
        yield Doubt(whole.top.line, f"the whole file is one item, with its {number} tasks")


def _unread_tasks(document: Outline, groups: list[Group], rules: Rules) -> Iterator[Doubt]:
    """The numbered tasks that are no item, lie in none and hold none that is work."""
    if not all(group.is_box or group.has_own_box for group in groups):
        return
    kinds = list(numbered.of_each_kind(document, rules))
    work = _lines_of_work(document, groups, rules) if kinds else []
    for section in (section for tasks in kinds for section in tasks):
        top = section.top
        holds_work = bisect_left(work, top.line) < bisect_left(work, section.end)
        is_over = _says_done(top) or names.skipped_section(section.headings, rules)
        if not (holds_work or is_over or grouping.owner(top.line, groups)):
            text = "this looks like a task but is no item, since the file has other items"
            yield Doubt(top.line, text)


def _lines_of_work(document: Outline, groups: list[Group], rules: Rules) -> list[int]:
    of_criteria = criteria.lines(document, groups, rules)
    return [each.top.line for each in groups if not (each.is_box and each.top.line in of_criteria)]


def _only_criteria(document: Outline, groups: list[Group], rules: Rules) -> Iterator[Doubt]:
    unticked = next(filter(_is_unticked_box, groups), None)
    has_only_boxes = all(each.is_box for each in groups)
    if unticked and has_only_boxes and criteria.are_all(document, groups, rules):
        text = "the only boxes are criteria or checks, so the work itself may be no item"
        yield Doubt(unticked.top.line, text)


def _of_tasks_without_boxes(groups: list[Group]) -> Iterator[Doubt]:
    if not (tasks := [group for group in groups if group.has_own_box]):
        return
    is_begun = any(each.mark in ("x", "X") for task in tasks for each in task.bullets)
    ticked = [box for box in groups if box.is_criterion and box.bullets[0].shows_progress]
    if ticked and not is_begun:
        yield Doubt(ticked[0].top.line, "criteria are ticked but no task is, so some may be built")
    if tasks[0].lead is not names.STEP_HEADING and not numbered.is_in_work_section(tasks[0]):
        text = "numbered headings are read as tasks, but may be only sections"
        yield Doubt(tasks[0].top.line, text)


def _gaps_in_numbered_sections(
    document: Outline, groups: list[Group], rules: Rules
) -> Iterator[Doubt]:
    """Headings such as "Phase 2" that have no work, where "Phase 1" has or only criteria are left.

    One that repeats the label of a section with work, as a summary does, is no gap.
    """
    paths = [path for path in grouping.enclosing(document.headings) if _label(path[-1].text)]
    if not paths:
        return
    work = set(_lines_of_work(document, groups, rules))
    with_work = (group for group in groups if group.top.line in work)
    covered = {label for group in with_work for label in _labels_around(group)}
    has_only_criteria_left = _has_only_criteria_left(groups, work)
    words = {word for word, _ in covered}
    for path in paths:
        heading = path[-1]
        label = _label(heading.text)
        is_expected = label and (has_only_criteria_left or label[0] in words)
        is_over = _says_done(heading) or names.skipped_section(path, rules)
        is_read = label in covered or grouping.owner(heading.line, groups)
        if is_expected and not (is_read or is_over):
            yield Doubt(heading.line, "this section has no item, so nothing in it is built")


def _has_only_criteria_left(groups: list[Group], work: set[int]) -> bool:
    unticked = {group.top.line for group in groups if _is_unticked_box(group)}
    return bool(unticked) and unticked.isdisjoint(work) and all(each.is_box for each in groups)


def _label(heading: str) -> tuple[str, str] | None:
    """The word and the number with which it starts."""
    match = _WORD_AND_NUMBER.match(heading.casefold())
    return (match[1], match[2]) if match else None


def _labels_around(group: Group) -> Iterator[tuple[str, str]]:
    own = [group.top] if isinstance(group.top, Heading) else []
    return filter(None, (_label(heading.text) for heading in (*group.headings, *own)))


def _criteria_beside_work(document: Outline, groups: list[Group], rules: Rules) -> Iterator[Doubt]:
    boxes = [box for box in groups if _is_unticked_box(box) and not box.is_criterion]
    for box in criteria.surely_among(document, boxes, rules):
        if not names.skipped_section(box.headings, rules):
            yield Doubt(box.top.line, "this criterion is an item, since it is nested under no task")


def _says_done(heading: Heading | Bullet) -> bool:
    return names.says_done(heading.text) or bool(_REMARKS_DONE.search(heading.text))


def _is_unticked_box(group: Group) -> bool:
    return group.is_box and group.bullets[0].mark == " "
