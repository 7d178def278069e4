import random

import pytest

from sprint.backlog import editor
from sprint.backlog.model import Rules
from sprint.backlog.reader import read

NOISE = (
    "Prose [ ] é.",
    "```\n- [ ] code\n```",
    "<!--\n- [ ] no\n-->",
    "> - [ ] no",
    "# Head",
    "\f",
)
WORDS = ("same", "same", "日本語", "a [ ] b", "`x`", "tab\there", "😀", "a\u2028b")
OWN = "\0"  # stands for an open mark of the chosen item while a document is made


def items(data):
    return read(data, "b.md", Rules()).items


def random_backlog(rng):
    """A document with placeholders for the marks of one item, and that item's position."""
    blocks, count = [], rng.randint(1, 6)
    chosen = rng.randrange(count)
    for number in range(count):
        bullet = rng.choice(["- ", "* ", "+   ", "1. ", "10) ", "-\u00a0"])
        mark = OWN if number == chosen else rng.choice(" x-")
        lines = [f"{bullet}[{mark}] {rng.choice(WORDS)}"]
        indent = " " * len(bullet)
        for _ in range(rng.randint(0, 3)):
            child = rng.choice([f"[{mark}]", "[x]", "[-]", "[ ]*", "note"])
            lines.append(f"{indent}- {child} {rng.choice(WORDS)}")
            indent += rng.choice(["", "  "])
        blocks += [*rng.sample(NOISE[:-1], rng.randint(0, 2)), "\n".join(lines)]
    text = "\n\n".join(blocks) + rng.choice(["", "\n", "\n\n"])
    return rng.choice(["", "\ufeff"]) + text.replace("\n", rng.choice(["\n", "\r\n", "\r"])), chosen


@pytest.mark.parametrize("seed", range(4))
def test_a_tick_changes_only_its_own_marks(seed):
    rng = random.Random(seed)
    for _ in range(100):
        text, chosen = random_backlog(rng)
        before = text.replace(OWN, " ").encode()
        assert editor.tick(before, items(before)[chosen]) == text.replace(OWN, "x").encode()


@pytest.mark.parametrize("seed", range(4))
def test_parking_changes_no_item_and_is_undone_exactly(seed):
    rng = random.Random(seed)
    for _ in range(100):
        text, chosen = random_backlog(rng)
        before = text.replace(OWN, " ").encode()
        parked = editor.park(before, items(before)[chosen], "Why?\n- [ ] injected <!--")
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
