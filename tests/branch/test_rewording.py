"""An item that takes the place of a missing one inherits its history, and no other item does."""

import pytest

from sprint import Sprint
from sprint.branch import rewording
from tests.support.remote import Remote
from tests.support.repo import BUILD, boxes, report

TYPO, MENDED = "Add a pasrer", "Add a parser"
FAIL = "echo first-try > draft.txt; exit 1"


def ids(repo):
    return [item.id for item in Sprint.open(repo.root).items()]


def fail_once(repo, *titles, **settings):
    """Use an attempt of the first item, and return its ID."""
    return repo.set_up(boxes(*titles), FAIL, **settings).fire().item_id


def reword(repo, old=TYPO, new=MENDED):
    repo.write("backlog.md", repo.read().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("add login page", "Add a login page.", True),
        ("Fix teh parsr", "Fix the parser", True),
        ("Fix the pasrer's erors", "Fix the parser's errors", True),
        ("Seperate the log in form", "Seperate the login form", True),
        ("Seperate", "Separate", True),
        ("Fxi teh pasrer's erors", "Fix the parser's errors", False),
        ("step 1", "step 2", False),
        ("Support version 1000", "Support version 10000", False),
        ("Move to 1.10", "Move to 11.0", False),
        ("Write part II", "Write part III", False),
        ("Try plan A", "Try plan B", False),
        ("Port it to C", "Port it to C++", False),
        ("Enable the cache", "Disable the cache", False),
        ("Encode the frames", "Decode the frames", False),
        ("Add get", "Add set", False),
        ("Do retry", "Do not retry", False),
        ("实现第一个步骤", "实现第二个步骤", False),
        ("🙂", "🙁", False),
    ],
)
def test_what_is_nearly_the_same_text(old, new, expected):
    assert rewording.is_nearly_equal(old, new) == rewording.is_nearly_equal(new, old) == expected


def test_attempts_and_kept_work_go_on_and_the_report_sees_one_item(repo):
    old_id = fail_once(repo, TYPO)
    reword(repo)
    repo.set_agent(f"{BUILD}; {report(status='done', usd=1)}")
    landed = Sprint.open(repo.root).fire(item_id=old_id)
    assert (landed.outcome, landed.attempt, landed.item) == ("landed", 2, MENDED)
    assert "first-try" in repo.prompts[1] and repo.read() == f"- [x] {MENDED}\n"
    assert [each["item_id"] for each in repo.json("log")["firings"]] == [old_id] * 2
    assert f"Sprint-Item-Id: {old_id}" in repo.git("log", "-1")
    repo.sprint("reject", "2", "-m", "Too slow")
    assert repo.read() == boxes(MENDED) and ids(repo) == [old_id]


def test_the_old_id_answers_a_parked_item_and_the_answer_outlives_another_rewording(repo):
    old_id = fail_once(repo, "cache — add one", attempts=1)
    reword(repo, "add one", "keep pages")
    repo.sprint("retry", old_id, "-m", "Dark green")
    reword(repo, "cache — keep", "cache — store")
    repo.set_agent(BUILD)
    assert repo.fire().item_id == old_id and "Dark green" in repo.prompts[1]


def test_log_finds_its_firing_by_the_id(repo):
    item_id = fail_once(repo, TYPO)
    reword(repo)
    assert TYPO in repo.sprint("log", item_id).stdout


def test_what_it_has_spent_still_counts(repo):
    agent = f"{report(status='done', usd=1.5)}; {FAIL}"
    repo.set_up(boxes(TYPO), agent, attempts=9, budget={"item": {"usd": 2}}).fire()
    reword(repo)
    assert repo.drain() == ["parked"] and "sprint: parked" in repo.read()


def test_it_still_waits_for_its_watcher(repo):
    parcel = repo.set_up(boxes(TYPO)).home / "parcel"
    watcher = ("--title", "It came", "--kind", "file_exists", "--path", parcel)
    repo.sprint("watch", "add", *watcher, "--item", TYPO)
    reword(repo)
    assert repo.drain() == []
    parcel.touch()
    repo.sprint("watch", "sweep", "--all")
    repo.drain()
    assert repo.landed() == [MENDED]


def test_work_that_was_finished_for_the_old_wording_needs_an_agent_again(repo):
    repo.set_up(boxes(TYPO), "echo agent >> README")
    repo.write("README", "my uncommitted edit\n")
    held = repo.fire()
    repo.git("checkout", "README")
    reword(repo)
    landed = repo.fire()
    assert (held.finished_work, landed.outcome, landed.item_id) == (True, "landed", held.item_id)
    assert len(repo.prompts) == 2


def test_clones_agree(repo):
    origin = Remote(repo.set_up(boxes(TYPO), FAIL))
    old_id = repo.fire().item_id
    origin.push_edit({"backlog.md": boxes(MENDED)})
    second = origin.clone().fire()
    assert (second.item_id, second.attempt) == (old_id, 2)
    assert ids(repo) == ids(origin.clone()) == [old_id]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["step 1"], ["step 2"]),
        (["1. Parse", "2. Print"], ["1. Print"]),
        (["**Bug**: it hangs", "**Bug**: it leaks"], ["**Bug**: it leaks"]),
        ([f"{'word ' * 12}one"], [f"{'word ' * 12}two"]),
        ([TYPO, MENDED], [MENDED]),
        ([TYPO], [MENDED, "Add a pasrers"]),
        ([TYPO], [MENDED, MENDED]),
        ([TYPO, TYPO], [TYPO, MENDED]),
    ],
)
def test_other_work_and_doubtful_cases_inherit_nothing(repo, before, after):
    old_id = fail_once(repo, *before)
    repo.write("backlog.md", boxes(*after))
    assert old_id not in ids(repo)


def test_one_item_in_the_place_of_two_inherits_from_neither(repo):
    repo.set_up(boxes(TYPO, "Add a parsre"), FAIL, attempts=1).drain()
    old_ids = ids(repo)
    repo.write("backlog.md", boxes(MENDED))
    assert ids(repo)[0] not in old_ids


def test_a_new_item_like_a_finished_one_is_new(repo):
    first = repo.set_up(boxes("Add the test")).fire()
    repo.write("backlog.md", boxes("Add the tests"))
    second = repo.fire()
    assert second.outcome == "landed" and second.item_id != first.item_id


def test_an_item_that_was_found_gone_has_no_heir_but_may_come_back(repo):
    old_id = fail_once(repo, TYPO)
    repo.write("backlog.md", "- [x] other\n")
    repo.drain()
    repo.write("backlog.md", boxes(MENDED))
    assert ids(repo) != [old_id]
    repo.write("backlog.md", boxes(TYPO))
    assert repo.fire().attempt == 2


def test_an_item_that_comes_back_beside_its_heir_takes_its_id_back(repo):
    old_id = fail_once(repo, TYPO, attempts=9)
    reword(repo)
    assert repo.fire().item_id == old_id
    repo.write("backlog.md", boxes(MENDED, TYPO))
    assert [each == old_id for each in ids(repo)] == [False, True]


def test_the_comparisons_grow_with_the_titles_and_not_with_their_square(monkeypatch):
    compared = []
    monkeypatch.setattr(rewording, "is_nearly_equal", lambda *pair: compared.append(pair))
    titles = [rewording.Title("backlog.md", f"Build part {n} well", "") for n in range(10_000)]
    index = rewording.SimilarityIndex(titles)
    for title in titles:
        index.nearly_equal(title)
    assert len(compared) == len(titles)


def test_a_label_is_no_name(repo):
    old = fail_once(repo, "**Bug:** login fails")
    reword(repo, "login fails", "invoices round wrongly")
    assert ids(repo) != [old]
