"""Only the landing of an item that the owner wrote can close an issue."""

import re

import pytest

from sprint import Sprint
from sprint.branch import trailers
from tests.support.repo import boxes, report

WORK = 'echo > "$SPRINT_FIRING.txt"'


def closed(text):
    """The issues that a forge would close."""
    keyword = r"\b(?:clos|fix|resolv|implement)(?:e|es|ed|s|ing)?:?\s+(?:issues?\s+)?"
    return set(re.findall(rf"{keyword}(?:\S*#|\w+-|http\S*/|\[issue:)(\d+)", text, re.IGNORECASE))


def history(repo):
    return repo.git("log", "--format=%B")


@pytest.mark.parametrize(
    "text",
    [
        "This does not fix #41.",
        "CLOSES: #41, #42 and #43",
        "resolved owner/repo#41",
        "Fixing group/sub/project#41",
        "implements issue #41",
        "closed issues #41",
        "fixes GH-41",
        "Closes PROJ-41",
        "fix [issue:41]",
        "fixed https://forge.invalid/o/r/issues/41",
        "resolves https://forge.invalid/o/r/-/work_items/41",
        f"{'a' * 64} fix #41",
    ],
)
def test_no_form_closes_an_issue_from_any_part_of_a_message(text):
    message = trailers.compose(text, text, {trailers.REASON: text})
    assert closed(text) and not closed(message) and message.count("41") == 3


@pytest.mark.parametrize("text", ["See #41", "prefix #41", "fixtures #41", "fix step-2", "fix it"])
def test_other_text_stays(text):
    assert trailers.compose(text, "", {}) == f"{text}\n"


def test_a_summary_cannot_end_what_the_subject_began():
    assert not closed(trailers.compose("feat: a quick fix", "#41 is left", {}, may_close=True))


def test_only_the_owners_words_close_an_issue_and_only_when_they_land(repo):
    says = report(status="done", summary="Does not fi\ax #41", followups=["Fix #42"])
    repo.set_up("", f"{WORK}; {says}", followups="backlog")
    sprint = Sprint.open(repo.root)
    sprint.add("Fix #7")
    assert not closed(history(repo))
    assert repo.drain() == ["landed"] * 2 and repo.landed()[0] == "Fix #7"
    assert closed(history(repo)) == closed(repo.sprint("report", "--markdown").stdout) == {"7"}
    sprint.reject(1, "It does not fix #7")
    assert not closed(repo.git("log", "-1", "--format=%B"))


def test_a_question_closes_nothing_in_the_parking_commit_or_the_report(repo):
    repo.set_up(boxes("Fix #7"), report(status="blocked", question="Should this close #41?"))
    assert repo.fire().outcome == "parked"
    text = history(repo) + repo.sprint("report", "--markdown").stdout
    assert text.count("#41") == 2 and not closed(text)


def test_an_item_that_an_agent_planned_closes_nothing(repo):
    items = [
        {"name": "fix GH-41", "description": "resolves #42"},
        {"name": "b", "description": "more", "needs": ["fix GH-41"]},
    ]
    repo.set_up("", report(status="done", items=items)).sprint("plan", "Tidy", "--yes")
    repo.set_agent(WORK)
    assert repo.drain() == ["landed"] * 2 and not closed(history(repo))


def test_a_loops_name_closes_nothing_and_still_finds_its_landing(repo):
    repo.set_up("- [x] a\n", f"{WORK}; {report(status='done')}")
    repo.sprint("cron", "create", "0 9 * * *", "fix #41")
    sprint = Sprint.open(repo.root)
    assert sprint.fire(loop="fix #41").outcome == "landed"
    assert sprint.reject("fix #41", "No").outcome == "landed"
    assert not closed(history(repo))
