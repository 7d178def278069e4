"""Which blocks of a file make one item, and which are the plan around the items.

An item is a box, a task's section, or the whole file.
"""

import re
import tomllib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from msgspec import Struct

from sprint.backlog import names, old_starter
from sprint.backlog.model import REPLACED, REPLACING, Bullet
from sprint.backlog.outline import Heading, Outline

_CRITERIA = ("acceptance criteria", "definition of done")
_MAX_FRONT_MATTER = 50_000
TOP = -1  # stands for the top of the file among the lines of headings
_HISTORY = ("Done", "Completed", "Archive", "Archived", "Change log", "Changelog", "History")
_GOALS = ("Definition of done", "Success criteria", "Acceptance criteria")


class Group(Struct):
    top: Heading | Bullet
    headings: tuple[Heading, ...]
    bullets: list[Bullet]
    end: int
    lead: re.Pattern[str] = names.TASK_HEADING  # finds its name
    facts: dict[str, object] = {}  # from the front matter
    is_whole_file: bool = False
    is_tag: bool = False
    has_own_box: bool = False
    is_criterion: bool = False  # of the tasks in its file
    parents: tuple[Bullet, ...] = ()  # the plain bullets that a box is nested under
    skipped: str = ""  # why it is skipped, if the file around it decides that

    @property
    def is_box(self) -> bool:
        return isinstance(self.top, Bullet)


def split(document: Outline, task_heading: re.Pattern[str]) -> Iterator[Group]:
    """The sections whose heading matches, and the outermost boxes between them."""
    headings: tuple[Heading, ...] = ()
    parents: tuple[Bullet, ...] = ()
    group: Group | None = None
    for block in document.blocks:
        if group and _belongs(block, group.top):
            group.bullets += [block] if isinstance(block, Bullet) else []
            continue
        if group:
            group.end = min(group.end, block.line)
            yield group
        group = None
        parents = tuple(parent for parent in parents if block.line < parent.end)
        if isinstance(block, Heading):
            headings = _down_to(block, headings)
            if task_heading.match(block.text):
                group = Group(block, headings[:-1], [], len(document.lines), task_heading)
        elif block.mark is None:
            parents += (block,)
        else:
            group = Group(block, headings, [block], block.end, parents=parents)
    if group:
        yield group


def owner(line: int, groups: list[Group]) -> Group | None:
    """The group in which this line lies."""
    place = bisect_right(groups, line, key=lambda group: group.top.line)
    return groups[place - 1] if place and line < groups[place - 1].end else None


def enclosing(headings: list[Heading]) -> list[tuple[Heading, ...]]:
    """For each heading, those that it stands under, and itself."""
    paths: list[tuple[Heading, ...]] = [()]
    for heading in headings:
        paths.append(_down_to(heading, paths[-1]))
    return paths[1:]


def _down_to(heading: Heading, earlier: tuple[Heading, ...]) -> tuple[Heading, ...]:
    return (*(outer for outer in earlier if outer.level < heading.level), heading)


def _belongs(block: Heading | Bullet, top: Heading | Bullet) -> bool:
    if isinstance(top, Bullet):
        return block.line < top.end
    return isinstance(block, Bullet) or block.level > top.level


def whole_file(document: Outline, boxes: list[Group]) -> Group | None:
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
        text = old_starter.removed_from(document.text(block.start, block.stop)).strip()
        if text not in ("", REPLACING):
            found.setdefault(owner, []).append(text)
    return {line: "\n\n".join(texts) for line, texts in found.items()}


def parent_texts(document: Outline, groups: list[Group]) -> dict[int, str]:
    """Map each plain parent's line to its text and that of its sub-bullets which hold no item."""
    parents = {parent.line: parent for group in groups for parent in group.parents}
    ends = {line: parent.end for line, parent in parents.items()}
    ends |= {group.top.line: group.end for group in groups}
    texts = {}
    for start, parent in parents.items():
        own, line = [document.lines[start]], start + 1
        while line < parent.end:
            own += [] if line in ends else [document.lines[line]]
            line = max(ends.get(line, 0), line + 1)
        texts[start] = "".join(own).rstrip()
    return texts


def sections_without_work(document: Outline, groups: list[Group]) -> str:
    """Such as the goal, the acceptance criteria and the notes, each with its heading."""
    work = [group for group in groups if not (_is_goal(group) or group.skipped == REPLACED)]
    with_work = {heading.line for group in work for heading in group.headings}
    in_tasks = {n for g in work if isinstance(g.top, Heading) for n in range(g.top.line, g.end)}
    sections = []
    for number, (heading, end) in enumerate(document.sections):
        is_left_out = heading.line in with_work or heading.line in in_tasks
        is_shown_already = number == 0 and _is_title(heading)
        if not (is_left_out or is_shown_already or names.is_named(heading.text, _HISTORY)):
            sections += [document.text(heading.line, end).strip()]
    return "\n\n".join(sections)


def _is_goal(group: Group) -> bool:
    return group.is_criterion or any(names.is_named(h.text, _GOALS) for h in group.headings)


def title_of(document: Outline) -> str:
    """The first heading, if it is the only one of its level."""
    tops = [heading for heading in document.headings if heading.level == 1]
    return tops[0].text if tops and tops == document.headings[:1] else ""


def _is_title(heading: Heading) -> bool:
    return heading.level == 1 and not names.TASK_HEADING.match(heading.text)
