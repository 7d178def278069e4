"""Choose what the items of a file are.

`Task N:` sections and boxes come first. `<task>` blocks and numbered headings are the items only
where no box is work, so that a backlog which is built box by box keeps its items.
"""

import shlex
from bisect import bisect_left
from typing import NamedTuple

from sprint.backlog import criteria, doubts, grouping, names, numbered, tags
from sprint.backlog.grouping import Group
from sprint.backlog.model import FOLLOW_UP, REPLACED, REPLACING, Bullet, Rules
from sprint.backlog.outline import Heading, Outline
from sprint.backlog.tags import Tags

_TAG_LEVEL = 7  # below every heading


class ShapeReading(NamedTuple):
    document: Outline
    groups: list[Group]


def planner_advice(file: str) -> str:
    """The next step for a file that is doubtful or has no items."""
    return f"run `sprint plan --from {shlex.quote(file)}` to have the agent write the items"


def read(document: Outline, origin: str, rules: Rules) -> ShapeReading:
    """Doubts are added to the warnings of the document that is returned."""
    blocks = tags.find(document)
    reading = _choose(document, blocks, origin, rules)
    if replacing := _replacing_line(reading.document):
        for group in (group for group in reading.groups if group.top.line < replacing):
            group.skipped = REPLACED
    elif doubt := doubts.strongest(reading.document, reading.groups, blocks, rules):
        reading.document.warnings.append((doubt.line, f"{doubt.text}; {planner_advice(origin)}"))
    unclosed = "this `<task>` is never closed, so it is no item; add `</task>`"
    reading.document.warnings.extend((line, unclosed) for line in blocks.unclosed)
    return reading


def _choose(document: Outline, blocks: Tags, origin: str, rules: Rules) -> ShapeReading:
    found = list(grouping.split(document, names.TASK_HEADING))
    whole = None
    if is_only_boxes := all(group.is_box for group in found):
        whole = None if rules.section else grouping.whole_file(document, found)
    is_begun = any(each.is_added_box for task in blocks.tasks for each in task.bullets)
    if blocks.tasks and (is_begun or (is_only_boxes and not whole)):
        around = tags.outline_around(document, blocks, origin)
        is_free = is_begun or not _has_earlier_items(document, around, blocks)
        if is_free and (tasks := _with_boxes(around, _of_tags(around, blocks), rules)):
            return ShapeReading(around, tasks)
    if whole or not is_only_boxes:
        return ShapeReading(document, [whole] if whole else found)
    tasks = next(numbered.of_each_kind(document, rules), [])
    return ShapeReading(document, (tasks and _with_boxes(document, tasks, rules)) or found)


def _of_tags(around: Outline, blocks: Tags) -> list[Group]:
    headings = around.headings
    paths = grouping.enclosing(headings)
    groups = []
    for task in blocks.tasks:
        top = Heading(task.lines.start, _TAG_LEVEL, task.title, task.lines.stop)
        place = bisect_left(headings, top.line, key=lambda heading: heading.line)
        above = paths[place - 1] if place else ()
        group = Group(top, above, task.bullets, task.end, names.STEP_HEADING, task.facts)
        group.is_tag = True
        groups.append(group)
    return groups


def _has_earlier_items(document: Outline, around: Outline, blocks: Tags) -> bool:
    """Whether steps stand around the tags, or something in them was ticked or parked as an item."""
    inside = blocks.lines - {each.line for task in blocks.tasks for each in task.bullets}
    bullets = (x for x in document.blocks if isinstance(x, Bullet) and x.line in inside)
    has_steps = any(names.STEP_HEADING.match(heading.text) for heading in around.headings)
    return has_steps or any(bullet.shows_progress for bullet in bullets)


def _with_boxes(document: Outline, tasks: list[Group], rules: Rules) -> list[Group]:
    """The tasks and the boxes between them. Empty if the boxes must be the items instead."""
    boxes = [g for g in grouping.split(document, names.TASK_HEADING) if g.is_box]
    of_criteria, replacing = criteria.lines(document, boxes, rules), _replacing_line(document)
    is_begun = any(each.is_added_box for task in tasks for each in task.bullets)

    def gives_way(box: Group) -> bool:
        owner, is_criterion = grouping.owner(box.top.line, tasks), box.top.line in of_criteria
        if box.bullets[0].is_added_box or 0 < replacing < box.top.line:
            return True
        if names.skipped_section(box.headings, rules):
            return is_criterion or not owner or owner.lead is names.STEP_HEADING
        if is_criterion:
            return is_begun or not any(bullet.shows_progress for bullet in box.bullets)
        return not owner and (is_begun or any(h.text == FOLLOW_UP for h in box.headings))

    if not all(map(gives_way, boxes)):
        return []
    between = [box for box in boxes if not grouping.owner(box.top.line, tasks)]
    for box in (box for box in between if box.top.line in of_criteria):
        box.is_criterion = not 0 < replacing < box.top.line
    for task in tasks:
        task.has_own_box = True
        if task.lead is not names.STEP_HEADING:
            task.skipped = names.skipped_section(task.headings, rules)
    return sorted([*tasks, *between], key=lambda group: group.top.line)


def _replacing_line(document: Outline) -> int:
    return max((line for line, text in document.paragraphs if text == REPLACING), default=0)
