"""The plan around the items: the prose above each one, and the sections that hold no work."""

from bisect import bisect_left

from sprint.backlog import names
from sprint.backlog.grouping import Group
from sprint.backlog.outline import Heading, Outline

TOP = -1
_HISTORY = ("Done", "Completed", "Archive", "Archived", "Change log", "Changelog", "History")
_CRITERIA = ("Definition of done", "Success criteria", "Acceptance criteria")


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
    headings = document.headings
    work = [g for g in groups if not any(names.is_named(h.text, _CRITERIA) for h in g.headings)]
    with_work = {heading.line for group in work for heading in group.headings}
    in_tasks = {n for g in work if isinstance(g.top, Heading) for n in range(g.top.line, g.end)}
    ends = [*(heading.line for heading in headings[1:]), len(document.lines)]
    sections = []
    for heading, end in zip(headings, ends, strict=False):
        is_left_out = heading.line in with_work or heading.line in in_tasks
        is_shown_already = heading is headings[0] and _is_title(heading)
        if not (is_left_out or is_shown_already or names.is_named(heading.text, _HISTORY)):
            sections += [document.text(heading.line, end).strip()]
    return "\n\n".join(sections)


def title_of(document: Outline) -> str:
    """The first heading, if it is the only one of its level."""
    tops = [heading for heading in document.headings if heading.level == 1]
    return tops[0].text if tops and tops == document.headings[:1] else ""


def _is_title(heading: Heading) -> bool:
    return heading.level == 1 and not names.TASK_HEADING.match(heading.text)
