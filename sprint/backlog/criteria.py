"""Tell the boxes that say when work is done from those that are the work."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial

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
# These head real work as often, so they only cause a warning.
_TESTING = regex(r"(?:\d+ )*(?:\w+ )?(?:tests?|testing|checkpoint)(?: checkpoint| strategy| plan)?")
_MAX_LABEL = 80


def is_label(text: str, *, surely: bool = False) -> bool:
    """Whether a heading or a line introduces criteria."""
    if len(text) > _MAX_LABEL:
        return False
    is_of_checks = not surely and _CHECKS.fullmatch(names.subject(text))
    return bool(is_of_checks or _CRITERIA.match(names.words(text)))


def lines(document: Outline, boxes: list[Group], rules: Rules) -> set[int]:
    """The lines of the boxes that are criteria, in a plan that has other tasks."""
    return {box.top.line for box in _labelled(document, boxes, rules, is_label)}


def surely_among(document: Outline, boxes: list[Group], rules: Rules) -> list[Group]:
    return _labelled(document, boxes, rules, partial(is_label, surely=True))


def are_all(document: Outline, boxes: list[Group], rules: Rules) -> bool:
    """Checks count too, if the file has other text that could be the work."""
    counts = _may_be_label if document.prose else partial(is_label, surely=True)
    return len(_labelled(document, boxes, rules, counts)) == len(boxes)


def _may_be_label(text: str) -> bool:
    return is_label(text) or bool(_TESTING.fullmatch(names.subject(text[:_MAX_LABEL])))


def _labelled(
    document: Outline, boxes: list[Group], rules: Rules, counts: Callable[[str], bool]
) -> list[Group]:
    """The boxes with such a label as a heading, as a parent or on the line above."""
    bullets = {block.line for block in document.blocks if isinstance(block, Bullet)}
    paragraphs = [each for each in document.paragraphs if each[0] not in bullets]

    def labels(box: Group) -> list[str]:
        place = bisect_left(paragraphs, (box.top.line, ""))
        above = [paragraphs[place - 1][1].rpartition("\n")[2]] if place else []
        return [*above, *(x.text for x in box.headings), *(x.text for x in box.parents)]

    @cache
    def applies(label: str) -> bool:
        return counts(label) and not names.is_named(label, (rules.section,))

    return [box for box in boxes if any(map(applies, labels(box)))]
