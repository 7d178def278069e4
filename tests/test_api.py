"""The Python API, as `docs/api.md` describes it."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from sprint import Sprint, SprintError
from tests.support.repo import BUILD, Repo, boxes, report, wait_file, wait_until

PAGE = (Path(__file__).resolve().parents[1] / "docs/api.md").read_text()


def python(code):
    return [sys.executable, "-c", code]


def test_the_example_prints_what_the_page_says(repo):
    code, printed = re.findall(r"```\w+\n(.*?)```", PAGE, re.S)
    repo.set_up("- [x] start\n")
    assert subprocess.check_output(python(code), cwd=repo.root, text=True) == printed


def test_the_page_names_every_method():
    public = [name for name in vars(Sprint) if not name.startswith("_")]
    assert [name for name in public if f"{name}(" not in PAGE] == []


def test_an_item_is_parked_reopened_landed_and_rejected(repo):
    ask = report(status="blocked", question="Which colour?")
    repo.set_up(boxes("a"), f"grep -q green ~/calls/$SPRINT_FIRING-* && {BUILD} || {ask}")
    sprint = Sprint.open(repo.root)
    assert (sprint.fire().outcome, sprint.fire()) == ("parked", None)
    assert sprint.status().state == "stalled"
    assert sprint.retry("a", "green").state == "open"
    run = sprint.run()
    assert (run.state, [each.outcome for each in run.firings]) == ("all-clear", ["landed"])
    assert [each.id for each in sprint.report().firings] == [2]
    assert sprint.reject(2, "Too dark").outcome == "landed"
    assert [item.state for item in sprint.items()] == ["open"]


def test_a_chosen_item_is_fired_and_a_pause_stops_the_rest(repo):
    sprint = Sprint.open(repo.set_up(boxes("a", "b")).root)
    assert sprint.fire(item_id=sprint.items()[1].id).item == "b"
    sprint.pause()
    assert (sprint.fire(), sprint.run().state) == (None, "paused")
    sprint.resume()
    assert sprint.fire().item == "a"


def test_results_have_the_names_and_values_of_the_json(repo):
    sprint = Sprint.open(repo.set_up(boxes("a", "b")).root)
    firing = sprint.fire()

    def as_json(result):
        return json.loads(msgspec.json.encode(result))

    assert [as_json(firing)] == repo.json("log")["firings"]
    assert as_json(sprint.items()) == repo.json("list")["items"]
    assert as_json(sprint.report()) == repo.json("report")
    assert as_json(sprint.status()).keys() == repo.json("status").keys()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sprint: Sprint.open("/nowhere"), "not in a git repository"),
        (lambda sprint: sprint.add(" "), "give its text"),
        (lambda sprint: sprint.run(workers=0), "give 1 to 64"),
        (lambda sprint: sprint.retry("zebra"), "no item is called"),
        (lambda sprint: sprint.reject(9, "why"), "has no landing"),
        (lambda sprint: sprint.fire(loop="zebra"), "zebra"),
        (lambda sprint: sprint.fire(item_id="zebra"), "no item has the ID"),
        (lambda sprint: sprint.stop(9), "is not running"),
    ],
)
def test_a_mistake_is_a_sprint_error(repo, call, message):
    with pytest.raises(SprintError, match=message):
        call(Sprint.open(repo.set_up(boxes("a")).root))


def test_an_argument_of_the_wrong_type_is_named_and_changes_nothing(repo):
    sprint = Sprint.open(repo.set_up(boxes("a")).root)
    mistakes = [
        ("`Sprint.open", lambda: Sprint(".")),
        ("`path`", lambda: Sprint.open(None)),
        ("NUL", lambda: Sprint.open("a\0")),
        ("`revisions`", lambda: sprint.report(["main"])),
        ("NUL", lambda: sprint.report("a\0")),
        ("`texts`", lambda: sprint.add("b", ["c"])),
        ("`item_id`", lambda: sprint.fire(item_id=sprint.items()[0])),
        ("`loop`", lambda: sprint.fire(loop=1)),
        ("`workers`", lambda: sprint.run(workers="2")),
        ("`wait`", lambda: sprint.run(wait="no")),
        ("`item`", lambda: sprint.retry(1)),
        ("`answer`", lambda: sprint.retry("a", None)),
        ("`fresh`", lambda: sprint.retry("a", fresh="no")),
        ("`firing`", lambda: sprint.reject(True, "why")),
        ("`why`", lambda: sprint.reject(1, b"why")),
        ("`firing`", lambda: sprint.stop("1")),
        (str(10**30), lambda: sprint.stop(10**30)),
        (str(10**30), lambda: sprint.reject(10**30, "why")),
    ]
    for cause, mistake in mistakes:
        with pytest.raises(SprintError, match=cause):
            mistake()
    assert (repo.read(), repo.firings()) == (boxes("a"), [])


def test_two_sprints_share_a_process_and_leave_it_as_it_was(tmp_path, capfd):
    def process_state():
        handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        return dict(os.environ), Path.cwd(), handlers

    meet = f'touch ~/"$SPRINT_ITEM"; {wait_file("$HOME/a")}; {wait_file("$HOME/b")}'
    repos = [
        Repo.create(tmp_path / name).set_up(boxes(name), f"echo noise; {meet}; {BUILD}")
        for name in "ab"
    ]
    before = process_state()
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda each: Sprint.open(each.root).run(), repos))
    assert [run.state for run in runs] == ["all-clear"] * 2
    assert [each.landings() for each in repos] == [[(1, "a")], [(1, "b")]]
    assert process_state() == before and capfd.readouterr() == ("", "")


def test_an_interrupt_stops_the_firing_and_keeps_its_work(repo):
    repo.set_up(boxes("a"), f"{BUILD}; touch ~/working; sleep 60")
    code = (
        "import signal, sprint; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "sprint.Sprint.open().fire()"
    )
    with subprocess.Popen(python(code), cwd=repo.root, stderr=subprocess.PIPE) as program:
        wait_until((repo.home / "working").exists)
        program.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in program.communicate()[1]
    assert [each.outcome for each in repo.firings()] == ["cancelled"]
    assert repo.git("show", "refs/sprint/work/1:a.txt") == "a"


def test_importing_the_package_loads_nothing_else_of_it():
    code = "import sys; old = set(sys.modules); import sprint; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output(python(code), text=True).split()
    assert [name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names] == [
        "sprint"
    ]
