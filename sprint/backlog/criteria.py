"""Tell the boxes that say when work is done from those that are the work."""

from bisect import bisect_left
from collections.abc import Iterator

from sprint.backlog import names
from sprint.backlog.grouping import Group
from sprint.backlog.model import Bullet, Rules
from sprint.backlog.outline import Outline
from sprint.system.patterns import regex

_CRITERIA = regex(
    r"(?:(?:phase|step|session) )?(?:\d+ )*(?:(?:overall|final|key) )?"
    r"(?:(?:success|acceptance|exit|completion|done|verification|validation|test) criteri(?:a|on)"
    r"|definition of done|done when|success metrics)\b"
)
# These may also head real work, so they count only in a plan that has other tasks.
_CHECKS = regex(
    r"(?:\d+ )*(?:(?:automated|manual|final) )?"
    r"(?:(?:verification|validation|acceptance)(?: checklist| steps| plan)?|verify|criteria"
    r"|(?:testing|test|qa) checklist|must haves|expected (?:results?|outcomes?))"
)
_MAX_LABEL = 80


def is_label(text: str, *, surely: bool = False) -> bool:
    """Whether a heading or a line introduces criteria."""
    if len(text) > _MAX_LABEL:
        return False
    is_of_checks = not surely and _CHECKS.fullmatch(names.subject(text))
    return bool(is_of_checks or _CRITERIA.match(names.words(text)))


def lines(document: Outline, boxes: list[Group], rules: Rules) -> set[int]:
    """The lines of the boxes that are criteria, in a plan that has other tasks."""
    found = zip(boxes, _judged(document, boxes, rules, surely=False), strict=True)
    return {box.top.line for box, is_criterion in found if is_criterion}


def are_all(document: Outline, boxes: list[Group], rules: Rules) -> bool:
    return all(_judged(document, boxes, rules, surely=True))


def _judged(document: Outline, boxes: list[Group], rules: Rules, *, surely: bool) -> Iterator[bool]:
    """For each box, whether a heading, a parent or the line above it calls it a criterion."""
    bullets = {block.line for block in document.blocks if isinstance(block, Bullet)}
    paragraphs = [each for each in document.paragraphs if each[0] not in bullets]

    def labels(box: Group) -> list[str]:
        place = bisect_left(paragraphs, (box.top.line, ""))
        above = [paragraphs[place - 1][1].rpartition("\n")[2]] if place else []
        return [*above, *(x.text for x in box.headings), *(x.text for x in box.parents)]

    def counts(label: str) -> bool:
        return is_label(label, surely=surely) and not names.is_named(label, (rules.section,))

    return (any(map(counts, labels(box))) for box in boxes)
