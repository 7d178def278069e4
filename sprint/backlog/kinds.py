"""Items that are no ordinary change: checkpoints, tests written first, repeats and mere ideas."""

import re
from collections.abc import Iterator
from itertools import groupby

from sprint.backlog import names
from sprint.backlog.model import Item, ItemState
from sprint.system.patterns import regex
from sprint.system.text import one_line


def _pattern(source: str) -> re.Pattern[str]:
    return regex(source, re.IGNORECASE)


_NUMBERING = _pattern(r"^(?:\[\w+\]|\W|(?:(?:phase|step|task) )?[A-Z]{0,3}-?\d[\d.]*\b)*")
_CHECKPOINT = _pattern(
    r"(?:final )?checkpoint(?: \d+)?\W*(?:$|[:—–-])|final (?:verification|check|commit)\b"
    r"|(?:ensure|make sure|verify|confirm|check)(?: that)?(?: all)?(?: the)?(?: \w+)? tests? "
    r"(?:still )?pass|run (?!.*\b(?:fix|add|update|write|in|on|from|before|when|automatic\w*)\b)"
    r".*\b(?:tests?|lint\w*|checks)\b"
)
_VERIFYING_SECTION = _pattern(r"(?:final )?(?:verification|validation)$")
_VERIFYING = _pattern(r"(?:verify|test|check|confirm|run|validate)\b")
_FAILING_TEST = _pattern(
    r"(?:write|add|create)\b.{0,40}\bfailing (?:\w+ )?(?:tests?|specs?)\b"
    r"|(?:write|add|create|run)\b.{0,60}\btests?\b.{0,60}"
    r"(?:\b(?:must|should|will|it|they) fails?\W*$|\(red\)|\bfirst\W*$)"
)
_TESTS_SECTION = _pattern(r"(?:write |failing |contract |unit )*tests\b")
_FIRST = _pattern(r"\b(?:first|tdd|must fail|should fail|they fail|before implement\w*)\b")
_NO_WORK_SECTION = _pattern(
    r"\bmanual(?:ly)?(?:\W*$|\W+(?:\w+ )?(?:test|check|verif|valid|qa|review|step|task|action))"
    r"|\b(?:post[ -](?:completion|launch|mvp|merge|release)|safety checks?|pre-?flight"
    r"|vision|ideas?|someday|maybe|nice[ -]to[ -]haves?|wish ?list|stretch|optional"
    r"|future(?![ -]proof)|open questions|(?:review|release|validation|quality|qa) checklist"
    r"|rollback (?:plan|strategy|procedure)s?)\b|^rollback$|\((?:blocked|deferred)\b"
)
_MANUAL = _pattern(
    r"manual(?:ly| \w* ?(?:test|check|verif|qa|review|step))|.*[(\[](?:manual|human)\b"
    r"|.{0,40}(?:[:—–-] |\buser )(?:manual|human) (?:test|check|verif|qa|review|step)"
)
_FOR_A_PERSON = _pattern(
    _MANUAL.pattern
    + r"|(?:update|mark)\b.{0,20}\b(?:this|the)? ?plan(?:'s)?\b(?: (?:content|to-?dos?|status)|$)"
)


def classify(items: list[Item], title: str) -> Iterator[tuple[int, str]]:
    """Mark the items of one file. Yields a warning, with its line, for each doubtful one."""
    sections = [list(group) for _, group in groupby(items, key=lambda item: item.headings)]
    _skip_repeated_lists(sections)
    for section in sections:
        heading = _plain(section[0].headings[-1]) if section[0].headings else ""
        for item in section:
            _mark(item, heading)
        yield from _doubts([item for item in section if item.is_wanted], title)
    yield from _manual_steps(items)
    _join_tests_to_their_code(sections)


def _plain(title: str) -> str:
    return _NUMBERING.sub("", title[:300].replace("**", ""), count=1)


def _what(item: Item) -> str:
    is_id = re.search(r"\d[a-z]?$", item.name)
    return _plain(item.description if is_id and item.description else item.title)


def _mark(item: Item, heading: str) -> None:
    what = _what(item)
    is_verifying = _VERIFYING_SECTION.match(heading) and _VERIFYING.match(what)
    said_around = " ".join((heading, *item.prose[-1:]))
    in_tests_section = _TESTS_SECTION.match(heading) and _FIRST.search(said_around)
    is_failing_test = in_tests_section or _FAILING_TEST.match(what)
    item.is_test_first = not item.heading_level and bool(is_failing_test)
    item.is_checkpoint = not item.is_test_first and bool(is_verifying or _CHECKPOINT.match(what))


def _skip_repeated_lists(sections: list[list[Item]]) -> None:
    """Some tools print their list a second time, under the same heading."""
    seen: dict[tuple[frozenset[str], tuple[str, ...]], Item] = {}
    for section in sections:
        content = (frozenset(section[0].headings), tuple(item.title for item in section))
        if (first := seen.setdefault(content, section[0])) is not section[0]:
            for item in (item for item in section if item.state == ItemState.OPEN):
                item.state = ItemState.SKIPPED
                item.reason = f"repeats the list at line {first.line}"


def _doubts(section: list[Item], title: str) -> Iterator[tuple[int, str]]:
    if not section:
        return
    headings = section[0].headings
    below_title = headings[1:] if headings[:1] == (title,) else headings
    doubtful = [*filter(_NO_WORK_SECTION.search, below_title)]
    if not section[0].open_boxes:  # which would show that it is not done
        doubtful += filter(names.says_done, below_title)
    if heading := next(iter(doubtful), ""):
        advice = "add the heading to `skip_sections` if so"
        yield _about(section, f"under {one_line(heading, 60)!r}, so may be no work; {advice}")
        return
    if personal := [item for item in section if _FOR_A_PERSON.match(_what(item))]:
        how = "add `(deferred)` to it" if personal[0].heading_level else "mark it `[-]`"
        yield _about(personal, f"may be for a person and not an agent; {how} to skip it")
    if checks := [item for item in section if item.is_checkpoint]:
        yield _about(checks, "only a check, so it is ticked without a change if the gate passes")
    firsts = {item.source: item for item in reversed(section)}
    if repeats := [item for item in section if firsts[item.source] is not item]:
        yield _about(repeats, "the same as an item above it; delete it unless it is meant twice")


def _manual_steps(items: list[Item]) -> Iterator[tuple[int, str]]:
    """One warning for all the boxes inside items that seem to need a person."""
    wanted = (i for i in items if i.is_wanted and not _FOR_A_PERSON.match(_what(i)))
    boxes = (box for item in wanted for box in item.subtasks)
    if lines := [box.line + 1 for box in boxes if _MANUAL.match(_plain(box.text))]:
        text = "may be for a person, but is ticked with its item; mark it `[-]` to keep it apart"
        yield _at(lines, text)


def _about(items: list[Item], text: str) -> tuple[int, str]:
    return _at([item.line for item in items], text)


def _at(lines: list[int], text: str) -> tuple[int, str]:
    others = ", ".join(map(str, lines[1:]))
    return lines[0], f"{text} (also at {others})" if others else text


def _join_tests_to_their_code(sections: list[list[Item]]) -> None:
    """Failing tests cannot land alone. They go with the item after which they should pass."""
    for section, following in zip(sections, [*sections[1:], []], strict=False):
        waiting: list[Item] = []
        for item in (item for item in section if item.unfinished):
            if item.is_test_first:
                waiting += [item] * (item.state == ItemState.OPEN)
            elif not item.is_checkpoint:
                item.tests, waiting = item.tests + waiting, []
        code = [i for i in following if i.unfinished and not (i.is_test_first or i.is_checkpoint)]
        if waiting and code:
            code[-1].tests += waiting
            code[-1].written_needs += [item.title for item in code[:-1]]
