from hypothesis import given
from hypothesis import strategies as st

from sprint.backlog import editor
from sprint.backlog.model import Rules
from sprint.backlog.reader import read
from tests.support.properties import examples, one_of

NOISE = (
    "Prose [ ] é.",
    "```\n- [ ] code\n```",
    "<!--\n- [ ] no\n-->",
    "> - [ ] no",
    "# Head",
    "\f",
)
WORDS = ("same", "same", "日本語", "a [ ] b", "`x`", "tab\there", "😀", "a\u2028b")
INJECTION = "Why?\n- [ ] injected <!--"
OWN = "\0"  # stands for an open mark of the chosen item while a document is made


def items(data):
    return read(data, "b.md", Rules()).items


@st.composite
def item_blocks(draw, mark):
    bullet = draw(one_of("- ", "* ", "+   ", "1. ", "10) ", "-\u00a0"))
    lines = [f"{bullet}[{mark}] {draw(one_of(*WORDS))}"]
    indent = " " * len(bullet)
    for child in draw(st.lists(one_of(f"[{mark}]", "[x]", "[-]", "[ ]*", "note"), max_size=3)):
        lines.append(f"{indent}- {child} {draw(one_of(*WORDS))}")
        indent += draw(one_of("", "  "))
    return "\n".join(lines)


@st.composite
def backlogs(draw):
    """A document with placeholders for the marks of one item, and that item's position."""
    marks = draw(st.lists(one_of(" ", "x", "-"), min_size=1, max_size=6))
    chosen = draw(st.integers(0, len(marks) - 1))
    marks[chosen] = OWN
    blocks = []
    for mark in marks:
        blocks += draw(st.lists(one_of(*NOISE[:-1]), max_size=2, unique=True))
        blocks.append(draw(item_blocks(mark)))
    text = draw(one_of("", "\ufeff")) + "\n\n".join(blocks) + draw(one_of("", "\n", "\n\n"))
    return text.replace("\n", draw(one_of("\n", "\r\n", "\r"))), chosen


@examples(300, quick=60)
@given(backlogs())
def test_a_tick_changes_only_its_own_marks(backlog):
    text, chosen = backlog
    before = text.replace(OWN, " ").encode()
    assert editor.tick(before, items(before)[chosen]) == text.replace(OWN, "x").encode()


@examples(300, quick=60)
@given(backlogs(), st.just(INJECTION) | st.text())
def test_parking_changes_no_item_and_is_undone_exactly(backlog, note):
    text, chosen = backlog
    before = text.replace(OWN, " ").encode()
    parked = editor.park(before, items(before)[chosen], note)
    assert items(parked)[chosen].state == "parked"
    assert [(i.key, i.wording) for i in items(parked)] == [
        (i.key, i.wording) for i in items(before)
    ]
    assert editor.unpark(parked, items(parked)[chosen]) == before


def test_strike_keeps_the_item_what_it_was():
    before = b"- [ ] feed - show\r\n  events \r\n  - [ ] sub\r\n"
    after = editor.tick(before, items(before)[0], strike=True)
    assert after == b"- [x] ~~feed - show\r\n  events~~ \r\n  - [x] ~~sub~~\r\n"
    assert (items(after)[0].key, items(after)[0].state) == (items(before)[0].key, "done")


def test_a_task_section_is_ticked_parked_and_followed_up_as_one():
    before = b"## Task 1: a\nText\n- [x] a\n- [ ] b\n- [ ] c (deferred)\n## Task 2: b\n- [ ] d\n"
    first = items(before)[0]
    assert editor.tick(before, first) == before.replace(b"[ ] b", b"[x] b")
    assert [item.state for item in items(editor.park(before, first, "?"))] == ["parked", "open"]
    names = [item.name for item in items(editor.add_after(before, first, "more"))]
    assert names == ["Task 1", "more", "Task 2"]
