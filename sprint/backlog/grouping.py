"""Which blocks of a file make one item, and which are the plan around the items.

An item is a box, a task's section, or the whole file.
"""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

from sprint.backlog import names
from sprint.backlog.model import Bullet, Rules
from sprint.backlog.outline import Heading, Outline

ADDED_BOX = "Done"  # the text of the box that a tick gives to a task that has none
_CRITERIA = ("acceptance criteria", "definition of done")
_MAX_FRONT_MATTER = 50_000
TOP = -1  # stands for the top of the file among the lines of headings
_HISTORY = ("Done", "Completed", "Archive", "Archived", "Change log", "Changelog", "History")
_GOALS = ("Definition of done", "Success criteria", "Acceptance criteria")


@dataclass(slots=True)
class Group:
    top: Heading | Bullet
    headings: tuple[Heading, ...]
    bullets: list[Bullet]
    end: int
    lead: re.Pattern[str] = names.TASK_HEADING  # finds its name
    facts: dict[str, object] = field(default_factory=dict)  # from the front matter
    is_whole_file: bool = False


def groups(document: Outline, rules: Rules) -> list[Group]:
    found = list(_groups(document, names.TASK_HEADING))
    has_task_headings = any(isinstance(group.top, Heading) for group in found)
    if has_task_headings or rules.section:
        return found
    if whole := _whole_file(document, found):
        return [whole]
    if all(g.top.text == ADDED_BOX or names.skipped_section(g.headings, rules) for g in found):
        return list(_groups(document, names.STEP_HEADING))
    return found


def _groups(document: Outline, task_heading: re.Pattern[str]) -> Iterator[Group]:
    headings: tuple[Heading, ...] = ()
    group: Group | None = None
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
            if task_heading.match(block.text):
                group = Group(block, headings, [], len(document.lines), task_heading)
            headings += (block,)
        elif block.mark is not None:
            group = Group(block, headings, [block], block.end)
    if group:
        yield group


def _belongs(block: Heading | Bullet, top: Heading | Bullet) -> bool:
    if isinstance(top, Bullet):
        return block.line < top.end
    return isinstance(block, Bullet) or block.level > top.level


def _whole_file(document: Outline, boxes: list[Group]) -> Group | None:
    """A file with a title is one task if its boxes are criteria, or it has an ID and a status."""
    headings = document.headings
    subjects = [names.subject(heading.text) for heading in headings]
    if subjects.count(_CRITERIA[0]) > 1 or {_CRITERIA[0], "description"}.isdisjoint(subjects):
        return None
    facts = _front_matter(document)
    criteria = [
        any(names.subject(heading.text) in _CRITERIA for heading in box.headings) for box in boxes
    ]
    has_only_criteria = boxes and all(criteria) and _CRITERIA[0] in subjects
    if not (has_only_criteria or {"id", "title", "status"} <= facts.keys()):
        return None
    end = len(document.lines)
    if isinstance(title := facts.get("title"), str) and title.strip():
        top = Heading(0, 1, title, end)
    elif headings[0].level == 1 and subjects[0] not in _CRITERIA:
        top = headings[0]
    else:
        return None
    bullets = [block for block in document.blocks if isinstance(block, Bullet)]
    return Group(top, (), bullets, end, facts=facts, is_whole_file=True)


def _front_matter(document: Outline) -> dict[str, object]:
    text = document.text(1, max(document.front_matter.stop - 1, 0))
    if not 0 < len(text) <= _MAX_FRONT_MATTER:
        return {}
    import yaml

    try:
        is_toml = document.lines[0].startswith("+++")
        facts = tomllib.loads(text) if is_toml else yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        document.warnings.append((0, "the front matter cannot be parsed, so its title is not used"))
        return {}
    return facts if isinstance(facts, dict) else {}


def prose_by_heading(document: Outline) -> dict[int, str]:
    """Map each heading's line to its prose. `TOP` also has the prose under the title."""
    headings = document.headings
    owners = [TOP, *(heading.line for heading in headings)]
    if headings and _is_title(headings[0]):
        owners[1] = TOP
    found: dict[int, list[str]] = {}
    for block in document.prose:
        owner = owners[bisect_left(headings, block.start, key=lambda heading: heading.line)]
        found.setdefault(owner, []).append(document.text(block.start, block.stop).strip())
    return {line: "\n\n".join(texts) for line, texts in found.items()}


def sections_without_work(document: Outline, groups: list[Group]) -> str:
    """Such as the goal, the acceptance criteria and the notes, each with its heading."""
    work = [g for g in groups if not any(names.is_named(h.text, _GOALS) for h in g.headings)]
    with_work = {heading.line for group in work for heading in group.headings}
    in_tasks = {n for g in work if isinstance(g.top, Heading) for n in range(g.top.line, g.end)}
    sections = []
    for number, (heading, end) in enumerate(document.sections):
        is_left_out = heading.line in with_work or heading.line in in_tasks
        is_shown_already = number == 0 and _is_title(heading)
        if not (is_left_out or is_shown_already or names.is_named(heading.text, _HISTORY)):
            sections += [document.text(heading.line, end).strip()]
    return "\n\n".join(sections)


def title_of(document: Outline) -> str:
    """The first heading, if it is the only one of its level."""
    tops = [heading for heading in document.headings if heading.level == 1]
    return tops[0].text if tops and tops == document.headings[:1] else ""


def _is_title(heading: Heading) -> bool:
    return heading.level == 1 and not names.TASK_HEADING.match(heading.text)
