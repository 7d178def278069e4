"""Which numbered headings are tasks: `Step 1`, `Session 1` or `1.1`."""

import re
from collections.abc import Iterator

from sprint.backlog import criteria, grouping, names
from sprint.backlog.grouping import Group
from sprint.backlog.model import Rules
from sprint.backlog.outline import Outline
from sprint.system.patterns import regex

_WORK = regex(
    r"(?:\d+ )*(?:(?:phase|stage|milestone|sprint|wave|part|week|day) \w"
    r"|(?:\w+ )?(?:build|coding|implementation) (?:order|sessions)$"
    r"|(?:\w+ )?(?:implementation(?: plan| steps| tasks)?|tasks|steps|work items)$)"
)
_DESCRIPTION = regex(
    r"(?:\d+ )*(?:overview|introduction|purpose|background|context|summary|scope|(?:non )?goals?"
    r"|objectives?|motivation|problem(?: statement)?|current state|risks|references)"
)
_RECORD = regex(
    r"(?:(?:session|progress|work|change|version|release) ?)?(?:log|history|journal)|release notes"
)
_DATED = regex(r"\W*\d{4}-\d\d-\d\d")


def of_each_kind(document: Outline, rules: Rules) -> Iterator[list[Group]]:
    """The tasks of each kind that the file has. The first kind is the one to read."""
    kinds = [_sections(document, names.STEP_HEADING)]
    for lead in (names.SESSION_HEADING, names.DECIMAL_HEADING):
        kinds += _likely_tasks([*filter(_may_be_work, _sections(document, lead))], rules)
    return filter(None, kinds)


def is_in_work_section(task: Group) -> bool:
    """Whether it is under a heading such as "Phase 1" or "Implementation"."""
    return any(_WORK.match(names.subject(heading.text)) for heading in task.headings)


def _likely_tasks(found: list[Group], rules: Rules) -> list[list[Group]]:
    """Those in a work section, and then the others.

    Documents number their sections in the same way, and a folder of plans may hold some.
    """
    work = [each for each in found if not _describes(each)]
    if tasks := [each for each in work if is_in_work_section(each)]:
        return [tasks, [each for each in work if not is_in_work_section(each)]]
    return [] if rules.is_folder or len(work) < len(found) else [found]


def _sections(document: Outline, lead: re.Pattern[str]) -> list[Group]:
    if not any(lead.match(heading.text) for heading in document.headings):
        return []
    return [group for group in grouping.split(document, lead) if not group.is_box]


def _may_be_work(task: Group) -> bool:
    """Criteria and the entries of a log are not."""
    above = [heading.text for heading in task.headings]
    description = names.split_title(task.top.text, task.lead)[1]
    is_record = any(_RECORD.fullmatch(names.subject(text)) for text in above)
    is_criteria = any(criteria.is_label(text, surely=True) for text in (*above, description))
    return not (is_record or is_criteria or _DATED.match(description))


def _describes(section: Group) -> bool:
    """Whether it is a section such as "Goals", or lies in one with no work section between."""
    for heading in (section.top, *reversed(section.headings)):
        subject = names.subject(heading.text)
        if _DESCRIPTION.fullmatch(subject):
            return True
        if _WORK.match(subject):
            break
    return False
