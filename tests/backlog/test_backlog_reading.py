import pytest

from sprint.backlog.model import MAX_BYTES, Rules
from sprint.backlog.reader import read
from sprint.system.errors import SprintError


def backlog(text, **rules):
    return read(text if isinstance(text, bytes) else text.encode(), "b.md", Rules(**rules))


def states(text, **rules):
    return {item.name: item.state for item in backlog(text, **rules).items}


def nested(levels):
    return "".join(f"{'  ' * level}- [ ] level {level}\n" for level in range(levels))


def test_any_bullet_or_number_makes_a_box():
    text = "- [ ] a\n* [x] b\n+ [X] c\n\n1. [ ] d\n2) [ ] e\n- plain\n  - [ ] f\n"
    assert states(text) == dict.fromkeys("adef", "open") | dict.fromkeys("bc", "done")


@pytest.mark.parametrize(
    "text",
    [
        "- [2026-01-29] a date",
        "- [link](url)",
        "- [x](url)",
        "```\n- [ ] fenced\n```",
        "~~~md\n- [ ] fenced\n~~~",
        "    - [ ] indented code",
        "<!--\n- [ ] commented\n\n- [ ] still\n-->",
        "<details>\n- [ ] html\n</details>",
        "> - [ ] quoted",
        "- a bullet\n  > - [ ] quoted",
        "---\ntags:\n- [ ] front matter\n---",
        "+++\nlist = '''\n- [ ] front matter\n'''\n+++",
        "- `[ ]` a legend",
    ],
)
def test_what_only_looks_like_a_box_is_no_item(text):
    found = backlog(f"{text}\n\n# Work\n- [ ] real\n")
    assert [item.name for item in found.items] == ["real"]
    assert found.warnings == []


def test_rules_at_the_top_are_not_front_matter():
    assert states("---\n- [ ] a\n\n---\n- [ ] b\n") == {"a": "open", "b": "open"}


def test_an_item_has_everything_under_it():
    (item, _) = backlog("- [ ] a\n  more\n  - [ ] b\n\n  ```\n  code\n  ```\n\n- [ ] c\n").items
    assert item.source == "- [ ] a\n  more\n  - [ ] b\n\n  ```\n  code\n  ```"


def test_an_empty_sub_bullet_does_not_hide_its_item():
    assert states("- [ ] a\n  -\n- [ ] b\n") == {"a": "open", "b": "open"}


def test_an_open_box_under_a_ticked_one_gets_a_warning():
    found = backlog("- [x] a\n  - [ ] b\n")
    assert [item.state for item in found.items] == ["done"]
    assert found.warnings == ["b.md:2: an open box under a ticked one is no item"]


def test_a_task_section_is_one_item_even_in_a_skipped_section():
    text = (
        "## Success criteria\n- [ ] skipped\n### Task 1: First\n- [x] a\n#### Steps\n- [ ] b\n"
        "### US-002: Second\n- [x] c\n### Iteration 3: Empty\n## Work\n- [ ] after\n"
    )
    assert [(item.name, item.line, item.state) for item in backlog(text).items] == [
        ("skipped", 2, "skipped"),
        ("Task 1", 3, "open"),
        ("US-002", 7, "done"),
        ("Iteration 3", 9, "skipped"),
        ("after", 11, "open"),
    ]


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("- [-] a", "skipped"),
        ("- [~] a", "skipped"),
        ("- [ ]* a", "skipped"),
        ("- [ ]", "skipped"),
        ("- [ ] ~~a~~", "skipped"),
        ("- [ ] ~~a~~ not needed any more", "skipped"),
        ("- [ ] use ~~tabs~~ spaces", "open"),
        ("- [ ] a (blocked: upstream)", "skipped"),
        ("- [ ] a (Deferred)", "skipped"),
        ("- [ ] a - DEFERRED", "skipped"),
        ("- [ ] loader - deferred loading of images", "open"),
        ("## ✅ DONE\n### Inner\n- [ ] a", "skipped"),
        ("## :snowflake: “Icebox”\n- [ ] a", "skipped"),
        ("## Future Enhancements (later)\n- [ ] a", "skipped"),
        ("## Non-goals: for now\n- [ ] a", "skipped"),
        ("## Parking lot — someday\n- [ ] a", "skipped"),
        ("Archive\n-------\n- [ ] a", "skipped"),
        ("## Archive command\n- [ ] a", "open"),
        ("## Done\n## Next\n- [ ] a", "open"),
    ],
)
def test_what_is_skipped(text, state):
    (item,) = backlog(text).items
    assert (item.state, bool(item.reason)) == (state, state == "skipped")


def test_the_skipped_sections_are_a_setting():
    text = "# Done\n- [ ] a\n# Later\n- [ ] b\n"
    assert states(text, skip_sections=("later",)) == {"a": "open", "b": "skipped"}


def test_section_limits_the_sprint_to_one_heading():
    text = "# Now (v1)\n- [ ] a\n## Inner\n- [ ] b\n# Icebox\n- [ ] c\n"
    assert states(text, section="now") == {"a": "open", "b": "open", "c": "skipped"}
    assert states(text, section="Icebox") == {"a": "skipped", "b": "skipped", "c": "open"}
    with pytest.raises(SprintError, match="did you mean 'Icebox'"):
        backlog(text, section="Icebx")


@pytest.mark.parametrize("line", ["- [] a", "-[ ] a", "- [  ] a", "- [ ]a", "• [ ] a", "1.[ ] a"])
def test_a_near_miss_gets_a_warning_with_its_line(line):
    (warning,) = backlog(f"- [ ] real\n{line}\n").warnings
    assert warning.startswith("b.md:2: looks like a box")


@pytest.mark.parametrize("opening", ["```", "<!-- later"])
def test_a_block_that_is_never_closed_gets_a_warning(opening):
    (warning,) = backlog(f"- [ ] a\n\n{opening}\n- [ ] hidden\n").warnings
    assert warning.startswith("b.md:3: this block is never closed")


@pytest.mark.parametrize(
    ("title", "name", "description"),
    [
        ("T012 [P] Add the model", "T012", "[P] Add the model"),
        ("1.2 Add the model", "1.2", "Add the model"),
        ("14. Checkpoint", "14", "Checkpoint"),
        ("**T3: Bold id**", "T3", "Bold id"),
        ("**Login page**: with a form", "Login page", "with a form"),
        ("feed — show recent events", "feed", "show recent events"),
        ("`logs` - tail them", "logs", "tail them"),
        ("Fix it (now - or never)", "Fix it (now - or never)", ""),
        ("5 verbs work", "5 verbs work", ""),
        ("word " * 20, "word " * 8 + "word…", ""),
    ],
)
def test_names(title, name, description):
    (item,) = backlog(f"- [ ] {title}").items
    assert (item.name, item.description) == (name, description)


def test_an_item_is_found_by_its_text_wherever_it_moves():
    (item,) = backlog("# One\n- [ ] a b\n").items
    assert backlog("# Two\n- [ ] new\n* [x] ~~a\n  b~~\n").find(item.key).line == 3
    assert backlog("# One\n- [ ] a c\n").find(item.key) is None


def test_headings_and_order_tell_equal_texts_apart():
    (alone,) = backlog("# B\n- [ ] test\n").items
    twins = backlog("# A\n- [ ] test\n# B\n- [ ] test\n- [ ] test\n")
    assert len({item.key.id for item in twins.items}) == 3
    assert twins.find(alone.key).line == 4
    assert backlog("# B\n- [ ] test\n").find(twins.items[0].key) is None


def test_an_item_id_never_changes():
    assert backlog("- [ ] feed — show recent events").items[0].key.id == "243b221d4983"


def test_backticked_sub_bullets_steer_and_all_else_is_prose():
    found = backlog(
        "- [x] a\n- [x] b\n- [ ] c\n  - needs: `a`, `b`\n  - check: ``grep '`' f``\n"
        "  - agent: `careful`\n  - check: that it looks right\n  - check: `x` and then some\n"
    )
    item = found.items[2]
    assert (item.needs, item.checks, item.agent) == (["a", "b"], ["grep '`' f"], "careful")
    assert found.warnings == ["b.md:8: `check:` has text outside backticks, so is prose"]


def test_needs_bind_only_to_exactly_one_item():
    found = backlog(
        "- [ ] T1 first (depends on T2)\n- [ ] T2 second\n- [ ] x — one\n- [ ] x — two\n"
        "- [ ] y\n  - needs: `x`, `nobody`\n"
    )
    assert [item.state for item in found.items] == ["waiting", "open", "open", "open", "open"]
    assert [warning.split("names ")[1] for warning in found.warnings] == [
        "no item; ignored",
        "2 items; ignored",
    ]


def test_what_waits_for_a_parked_item_says_so():
    text = "- [ ] a\n  - sprint: parked — Why? (firing 2)\n- [ ] b\n  - needs: `a`\n"
    assert [item.reason for item in backlog(text).items] == ["Why? (firing 2)", "for a (parked)"]


def test_a_cycle_is_named():
    with pytest.raises(SprintError, match=r"b.md:1: .* a → b → a"):
        backlog("- [ ] a\n  - needs: `b`\n- [ ] b\n  - needs: `a`\n")
    with pytest.raises(SprintError, match="a cycle: a needs b"):
        backlog("- [ ] a\n  - needs: `b`\n- [ ] b\n", order="strict")


@pytest.mark.parametrize(
    ("order", "ready"), [("free", ["b", "c", "e"]), ("sections", ["b", "c"]), ("strict", ["b"])]
)
def test_order(order, ready):
    text = "# 0\n- [x] a\n- [-] z\n# 1\n- [ ] b\n- [ ] c\n# 2\n- [x] d\n# 3\n- [ ] e\n"
    assert [item.name for item in backlog(text, order=order).in_state("open")] == ready


def test_prose_is_that_of_the_top_and_of_the_items_sections():
    text = (
        "# T\ntop\n## A\nabout a\n- a plain list\n### B\n- [ ] x\n\nafter\n## C\nother\n- [ ] y\n"
    )
    assert backlog(text).items[0].prose == ("top", "about a\n\n- a plain list", "after")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(resave):
    text = "---\na: b\n---\n# Now\n- [ ] a — é\n  - needs: `b`\n- [ ] b\n# Done\n- [ ] c\n"

    def reading(text):
        return [(i.line, i.name, i.state, i.key, i.wording) for i in backlog(text).items]

    assert reading(resave(text)) == reading(text)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("- [ ] a\n- [ ] é\n".encode("latin-1"), "b.md:2: the encoding is not UTF-8"),
        ("- [ ] a\n".encode("utf-16"), "may be UTF-16"),
        ("- [ ] a\n".encode("utf-16-le"), "may be UTF-16"),
        (b" \n", "is empty"),
        (b"Only prose.\n", "has no boxes"),
        (b"- [] a\n", "line 1 looks like a box"),
        (b"x" * (MAX_BYTES + 1), "larger than 5 MB"),
        (nested(31).encode(), "b.md:31: nested more than 30 levels"),
        (b">" * 100_000, "b.md:1: nested more than 30 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(data, message):
    with pytest.raises(SprintError, match=message):
        backlog(data)


def test_thirty_levels_lose_nothing():
    first, last = backlog(nested(30) + "- [ ] last\n").items
    assert (len(first.open_boxes), last.name) == (30, "last")
