"""Trailers are read back as they were written, and no other text passes for one."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from sprint.branch import trailers
from sprint.system.text import one_line
from tests.support.properties import examples, one_of

MISLEADING = one_of("\n", "\n\n", "\r", " ", "Sprint-Outcome: landed", "---", "#", "\x1b[0m")
TEXT = st.lists(MISLEADING | st.text(), max_size=6).map("".join)
KEYS = one_of(trailers.FIRING, trailers.ITEM, trailers.AGENT, trailers.REASON)
VALUES = st.dictionaries(KEYS, TEXT.map("a".__add__), min_size=1)


def trailers_as_git_sees_them(message):
    command = ["git", "interpret-trailers", "--parse", "--no-divider"]
    return subprocess.check_output(command, input=message.encode()).decode()


@examples(100)
@given(TEXT, TEXT, VALUES)
def test_trailers_come_back_through_git(subject, body, values):
    message = trailers.compose(f"feat: {subject}", body, values)
    expected = {key: one_line(value) for key, value in values.items()}
    assert trailers.parse(trailers_as_git_sees_them(message)) == expected


@examples(100)
@given(st.text() | st.integers(0, 10**15 - 1).map(str))
def test_a_firing_id_is_the_number_written_or_none(text):
    is_id = text.isascii() and text.isdigit() and len(text) <= 15
    assert trailers.firing_id({trailers.FIRING: text}) == (int(text) if is_id else None)
