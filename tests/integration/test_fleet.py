"""A real Temporal server, and workers with a clone each."""

import json
import os
import signal
import socket
import subprocess
from datetime import UTC, datetime
from itertools import islice

import psutil
import pytest

from sprint.schedule import expression
from sprint.system.clock import now
from tests.integration import needs
from tests.support.remote import Remote
from tests.support.repo import BUILD, boxes, wait_file, wait_until

pytestmark = pytest.mark.integration

# Few polls reach a queue's root partition, which happens by chance with the default settings.
SCATTERED_POLLS = (
    "matching.numTaskqueueReadPartitions=64",
    "matching.forwarderMaxOutstandingPolls=0",
)


@pytest.fixture
def temporal(request, monkeypatch):
    """Asks the server for its schedules. The parameter, if any, holds settings of the server."""
    program = needs.program("temporal")
    options = ("--headless", "--ip", "127.0.0.1", "--log-level", "never")
    for setting in getattr(request, "param", ()):
        options += ("--dynamic-config-value", setting)

    def ask(*arguments):
        return subprocess.run([program, *arguments], capture_output=True, text=True)

    def is_up():
        """Its own worker, which is the last part to start, has begun a workflow."""
        return "Running" in ask("workflow", "list", "--namespace", "temporal-system").stdout

    for _ in range(3):  # it dies if another test takes one of the ports that it has chosen
        monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{(port := free_port())}")
        command = [program, "server", "start-dev", "--port", str(port), *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                wait_until(lambda: server.poll() is not None or is_up(), 120)
                if server.poll() is None:
                    wait_until(lambda: ask("schedule", "list").returncode == 0)
                    yield ask
                    return
            finally:
                server.kill()
    pytest.fail("the Temporal server does not start")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_three_workers_drain_thirty_items_though_one_dies_and_one_freezes(repo, home, temporal):
    stall = f"echo $PPID > ~/stalled-$SPRINT_FIRING; {wait_file(home / 'go')}"
    items = [f"item{number:02}" for number in range(30)]
    agent = f"case $SPRINT_FIRING in 4|8) {stall};; esac; {BUILD}"
    origin = Remote(repo.set_up(boxes(*items), agent, verify="true"))
    clones = [origin.clone() for _ in range(3)]
    workers = {worker.pid: worker for worker in (c.spawn("fleet", "worker") for c in clones)}

    def worker_of(firing):
        note = home / f"stalled-{firing}"
        pid = int(wait_until(lambda: note.exists() and note.read_text().strip(), 120))
        return next(
            workers[p.pid]
            for p in (psutil.Process(pid), *psutil.Process(pid).parents())
            if p.pid in workers
        )

    try:
        repo.sprint("fleet", "start", "--every", "10s", "--heartbeat", "8s")
        name = repo.json("fleet", "status")["schedule"]["id"]
        worker_of(4).kill()
        (frozen := worker_of(8)).send_signal(signal.SIGSTOP)
        lost = {each["item"] for each in repo.json("log")["firings"] if each["id"] in (4, 8)}
        wait_until(lambda: lost <= set(origin.landed()), 400)
        (home / "go").touch()
        frozen.send_signal(signal.SIGCONT)
        wait_until(lambda: temporal("schedule", "describe", "-s", name).returncode, 400)
        wait_until(lambda: repo.json("log", 8)["firings"][0]["outcome"] == "cancelled")
        assert repo.json("fleet", "status")["schedule"] is None
    finally:
        (home / "go").touch()
        for pid, worker in workers.items():
            if worker.poll() is None:
                os.kill(pid, signal.SIGCONT)
        origin.end_processes()

    assert sorted(origin.landed()) == items and len(dict(origin.landings())) == 30
    assert len(repo.prompts) >= 32 and len(repo.messages("all-clear")) == 1
    repo.sprint("report", "--check")


def test_start_twice_and_stop(repo, temporal):
    repo.set_up(boxes("a"))
    assert "init --remote" in repo.sprint("fleet", "start", expect=2).stderr
    Remote(repo)
    repo.sprint("init")
    assert "No worker" in repo.sprint("fleet", "start").stdout
    repo.sprint("fleet", "start", "--cron", "30 9 13 * fri")
    name = repo.json("fleet", "status")["schedule"]["id"]
    described = json.loads(temporal("schedule", "describe", "-s", name, "-o", "json").stdout)
    days = [datetime.fromisoformat(time) for time in described["info"]["futureActionTimes"]]
    assert (
        days == list(islice(expression.parse("30 9 13 * fri").after(now(), UTC), len(days))) != []
    )
    assert ["deleted" in repo.sprint("fleet", "stop").stdout for _ in range(2)] == [True, False]


@pytest.mark.parametrize("temporal", [SCATTERED_POLLS], indirect=True)
def test_status_lists_each_worker_whichever_partitions_it_polls(repo, temporal):
    origin = Remote(repo.set_up(boxes("a")))

    def listed():
        return sorted(int(name.split("@")[0]) for name in repo.json("fleet", "status")["workers"])

    try:
        pids = sorted(origin.clone().spawn("fleet", "worker").pid for _ in range(4))
        wait_until(lambda: listed() == pids)
    finally:
        origin.end_processes()


def test_a_worker_that_cannot_reach_the_remote_leaves_the_items_to_others(repo, temporal):
    origin = Remote(repo.set_up(boxes(*"abcdef")))
    broken, sound = origin.clone(), origin.clone()
    try:
        for clone in (broken, sound):
            clone.spawn("fleet", "worker")
        wait_until(lambda: len(repo.json("fleet", "status")["workers"]) == 2)
        broken.git("remote", "set-url", "origin", "/nowhere")
        repo.sprint("fleet", "start", "--every", "1d")
        wait_until(lambda: len(origin.landed()) == 6, 200)
        wait_until(lambda: repo.json("fleet", "status")["schedule"] is None)
    finally:
        origin.end_processes()
    assert origin.landed()[0] in "ab"


def schedule_of(repo, name):
    return repo.json("-s", name, "fleet", "status")["schedule"]


def test_the_fleets_of_two_sprints_work_side_by_side_and_end_apart(repo, home, temporal):
    agent = f"touch ~/$SPRINT_ITEM; {wait_file(home / 'a')}; {wait_file(home / 'x1')}; {BUILD}"
    repo.commit("Plan", {"x.md": boxes("x1", "x2")})
    origin = Remote(repo.set_up(boxes("a", "b"), f"{agent}; [ $SPRINT_ITEM != b ]", attempts=1))
    repo.sprint("new", "x", "x.md")
    origin.push_edit({"mine": ""})
    assert "`sprint -s x fleet worker`" in repo.sprint("-s", "x", "fleet", "start").stdout
    repo.sprint("fleet", "start")
    clone = origin.clone()
    try:
        clone.spawn("fleet", "worker"), clone.spawn("-s", "x", "fleet", "worker")
        wait_until(lambda: repo.json("status")["state"] == "stalled", 200)
        wait_until(lambda: not schedule_of(repo, "x"), 200)
    finally:
        origin.end_processes()
    assert origin.landed() == ["a"] and schedule_of(repo, "main")
    assert [item for item in origin.landed("x") if item != "a"] == ["x1", "x2"]
    assert [text[:12] for text in repo.messages("all-clear")] == ["x: ALL CLEAR"]
    origin.git("cat-file", "-e", "x:mine")


def test_the_schedule_of_a_sprint_goes_when_it_ends(repo, temporal):
    names = ("dropped", "deleted", "unstaffed")
    repo.commit("Plans", {f"{name}.md": boxes("x1") for name in names})
    clone = (origin := Remote(repo.set_up(boxes("a")))).clone()
    for name in names:
        repo.sprint("new", name, f"{name}.md"), repo.sprint("-s", name, "pause")
        repo.sprint("-s", name, "fleet", "start", "--every", "3s")
    try:
        workers = [clone.spawn("-s", name, "fleet", "worker") for name in names[:2]]
        for name in names[:2]:
            wait_until(lambda name=name: repo.json("-s", name, "fleet", "status")["workers"])
        assert all(schedules := [schedule_of(repo, name) for name in names])
        repo.sprint("drop", "dropped"), repo.sprint("drop", "unstaffed")
        origin.git("branch", "-D", "deleted")
        wait_until(lambda: temporal("schedule", "list").stdout.count("sprint-") == 1)
        assert [worker.poll() for worker in workers] == [None, None]
    finally:
        origin.end_processes()
    assert schedules[2]["id"] in temporal("schedule", "list").stdout
    assert "deleted" in repo.sprint("-s", "unstaffed", "fleet", "stop").stdout
    assert repo.prompts == [] and clone.messages("error") == []
