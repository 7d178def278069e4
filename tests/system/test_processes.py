"""Nothing hangs, and nothing is left running."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sprint.system import descendants
from tests.support import launch
from tests.support.marks import slow
from tests.support.repo import (
    BUILD,
    SPRINT,
    boxes,
    is_running,
    report,
    wait_file,
    wait_for_pid,
    wait_until,
    write_program,
)

SUCCESS = Path(__file__).parents[1] / "agents/samples/claude-success.jsonl"
CHILD_NOTE = ".git/sprint/claims/1.child"
HANG = 'echo $$ > "$HOME/pid"; exec sleep 600'
FLOODS = ("yes 'a line of output'", "cat /dev/zero")
OWN_SESSION = "python3 -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"


@pytest.mark.parametrize(
    ("limit", "hang"),
    [("silence", HANG), ("timeout", 'echo $$ > "$HOME/pid"; while echo .; do sleep 0.1; done')],
)
@pytest.mark.usefixtures("stopwatch")
def test_a_hanging_agent_is_stopped_and_its_work_kept(repo, home, limit, hang):
    record = repo.set_up(boxes("a"), f"{BUILD}; {hang}", **{limit: "1m"}).fire()
    assert record.outcome == "failed" and f"`{limit}`" in record.reason
    assert not is_running(wait_for_pid(home / "pid"))
    assert repo.git("show", "refs/sprint/work/1:a.txt") == "a"


@pytest.mark.usefixtures("stopwatch")
def test_an_agent_that_hangs_after_its_final_event_is_still_gated(repo, home):
    repo.set_agent(f'{BUILD}; cat "{SUCCESS}"; {HANG}', "bin/claude")
    assert repo.set_up(boxes("a"), agent="claude").fire().outcome == "landed"
    assert not is_running(wait_for_pid(home / "pid"))


@pytest.mark.usefixtures("stopwatch")
def test_a_command_that_hangs_after_reporting_is_still_gated(repo):
    repo.set_up(boxes("a"), f"{BUILD}; {report(status='done')}; {HANG}", silence="1m")
    assert repo.fire().outcome == "landed"


@pytest.mark.parametrize(
    ("setting", "command", "outcome"),
    [("setup", HANG, "held"), ("verify", f"test ! -f a.txt || {{ {HANG}; }}", "failed")],
)
@pytest.mark.usefixtures("stopwatch")
def test_setup_and_verify_have_time_outs_too(repo, home, setting, command, outcome):
    record = repo.set_up(boxes("a"), timeout="1m", **{setting: command}).fire()
    assert record.outcome == outcome and f"`{setting}` ran past the `timeout`" in record.reason
    assert not is_running(wait_for_pid(home / "pid"))


@pytest.mark.parametrize(
    "child",
    [
        f"sh -c '{HANG}'",
        "sh -c 'trap \"\" TERM; echo $$ > ~/pid; while :; do sleep 1; done'",
        f"{OWN_SESSION} sh -c '{HANG}'",
        """env -i /bin/sh -c 'echo $$ > "$0"; exec "$1" 600' ~/pid "$(command -v sleep)" """,
    ],
)
def test_children_end_with_the_firing(repo, home, monkeypatch, child):
    monkeypatch.setattr(descendants, "GRACE", 0.1)
    repo.set_up(boxes("a"), f"{BUILD}; {child} & {wait_file(home / 'pid', written=True)}")
    assert repo.fire().outcome == "landed"
    assert not is_running(wait_for_pid(home / "pid"))


def interrupt(runner, how):
    if how == signal.SIGINT:
        os.killpg(runner.pid, how)
        wait_until(lambda: "Ctrl-C again" in runner.stdout.readline())
    os.killpg(runner.pid, how)


@pytest.mark.parametrize("command", [slow("fire"), "run"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_the_runner_keeps_the_work_and_charges_nothing(repo, home, command, how):
    runner = repo.set_up(boxes("a"), f"{BUILD}; {HANG}", attempts=1).spawn(command)
    agent = wait_for_pid(home / "pid")
    interrupt(runner, how)
    assert (runner.wait(60), is_running(agent), repo.read()) == (130, False, boxes("a"))
    assert repo.git("show", "refs/sprint/work/1:a.txt") == "a"
    repo.set_agent(BUILD)
    assert (repo.drain(), repo.firings()[1].attempt) == (["landed"], 1)


def test_the_first_ctrl_c_finishes_the_running_item_and_no_other(repo, home):
    runner = repo.set_up(
        boxes("a", "b"), f'echo $$ > "$HOME/pid"; {wait_file(home / "go")}; {BUILD}'
    ).spawn("run")
    wait_for_pid(home / "pid")
    os.killpg(runner.pid, signal.SIGINT)
    wait_until(lambda: "Ctrl-C again" in runner.stdout.readline())
    (home / "go").touch()
    assert (runner.wait(60), repo.landed()) == (130, ["a"])


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_work_that_only_lacked_the_gate_is_not_paid_for_twice(repo, home, how):
    runner = repo.set_up(boxes("a"), verify=f'[ -e "$HOME/pid" ] || {{ {HANG}; }}').spawn("fire")
    verify = wait_for_pid(home / "pid")
    runner.send_signal(how)
    runner.wait(60)
    assert (repo.drain(), len(repo.prompts), is_running(verify)) == (["landed"], 1, False)


@pytest.mark.parametrize(
    "hang", [HANG, 'echo $$ > "$HOME/pid"; exec env -i "$(command -v sleep)" 600']
)
def test_the_next_firing_stops_the_orphan_and_keeps_its_work(repo, home, hang):
    noted = wait_file(repo.root / CHILD_NOTE, written=True)
    runner = repo.set_up(boxes("a"), f"echo partial > half; {noted}; {hang}").spawn("fire")
    orphan = wait_for_pid(home / "pid")
    runner.kill()
    runner.wait()
    assert is_running(orphan) and repo.json("log")["firings"][0]["outcome"] == "crashed"
    repo.set_agent(BUILD)
    assert (repo.drain(), is_running(orphan), repo.landings()) == (["landed"], False, [(2, "a")])
    assert (
        repo.git("show", "refs/sprint/work/1:half") == "partial" and "+partial" in repo.prompts[1]
    )


def test_an_item_that_kills_the_runner_each_time_is_parked(repo):
    repo.set_up(boxes("a"), agent_command="kill -9 $PPID", attempts=2)
    assert [repo.sprint("fire", expect=None).returncode for _ in range(4)] == [-9, -9, 0, 0]
    assert "2 attempts failed; the last: the runner died" in repo.read()


def test_a_stranger_with_a_dead_firings_pid_is_left_alone(repo, home):
    child = repo.root / CHILD_NOTE
    repo.set_up(boxes("a"), agent_command=f"{wait_file(child, written=True)}; kill -9 $PPID")
    repo.sprint("fire", expect=-9)
    started = json.loads(child.read_text())[1] - 1  # both may start within one tick of the clock
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        child.write_text(json.dumps([stranger.pid, started]))
        repo.configure(agent_command=BUILD)
        outcomes, survived = repo.drain(), stranger.poll() is None
        stranger.kill()
    assert (outcomes, survived) == (["landed"], True)


def test_the_machine_is_kept_awake_for_the_firing_and_no_longer(repo, home):
    write_program(home / "bin/caffeinate", 'echo $$ > "$HOME/pid"; shift; exec "$@"')
    started = wait_file(home / "pid", written=True)
    repo.set_up(boxes("a"), f'{started}; kill -0 $(cat "$HOME/pid") && {BUILD}')
    assert (repo.fire().outcome, is_running(wait_for_pid(home / "pid"))) == ("landed", False)


def assert_memory_and_log_stay_bounded(repo, flood, size):
    repo.set_up(boxes("a"), f"{BUILD}; {flood} | head -c {size}; echo; echo the-end")
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", measure, *SPRINT, "fire"], cwd=repo.root
    )
    peak = int(printed.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
    log = (repo.root / ".git/sprint/logs/1/agent.log").read_bytes()
    assert repo.landed() == ["a"] and peak < 100_000_000
    assert len(log) < 10_001_000 and b"bytes left out" in log and log.endswith(b"the-end\n")


@pytest.mark.parametrize("flood", [FLOODS[0], slow(FLOODS[1])])
def test_more_output_than_the_memory_allowed_leaves_memory_and_log_bounded(repo, flood):
    assert_memory_and_log_stay_bounded(repo, flood, 120_000_000)


@pytest.mark.slow
@pytest.mark.parametrize("flood", FLOODS)
def test_a_gigabyte_of_output_leaves_memory_and_log_bounded(repo, flood):
    assert_memory_and_log_stay_bounded(repo, flood, 1_000_000_000)


@pytest.mark.parametrize(
    "command",
    [
        "fire",
        slow("run"),
        "start",
        slow("serve"),
        slow("init --every 5m"),
        slow("loop 5m x"),
        "cron create @daily x",
        slow("cron sync"),
        slow("watch sweep"),
        slow("monitor true"),
        slow("doctor --canary"),
    ],
)
def test_an_agent_cannot_fire_or_schedule(repo, command):
    script = f'{launch.shell_command()} -C "$REPO" {command} 2> refusal; echo $? > status'
    repo.set_up(boxes("a", "b"), script).fire()
    assert (repo.read("status"), repo.crontab, len(repo.firings())) == ("2\n", b"", 1)
    assert "refused inside firing 1" in repo.read("refusal")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the limit that marks it")
def test_a_daemon_that_hides_its_environment_ends_with_the_firing(repo, home):
    write_program(home / "daemon", f"echo $$ > {home}/pid; exec {shutil.which('sleep')} 600")
    detach = "import subprocess, sys; subprocess.Popen(sys.argv[1], env={}, start_new_session=True)"
    script = f"python3 -c '{detach}' ~/daemon; {wait_file('$HOME/pid', written=True)}; {BUILD}"
    assert repo.set_up(boxes("a"), script).fire().outcome == "landed"
    assert not is_running(wait_for_pid(home / "pid"))


def test_a_process_is_found_by_its_environment_alone():
    marker, sleep = descendants.new_marker(), [shutil.which("sleep"), "600"]
    with (
        subprocess.Popen(sleep, env={marker: "1"}, start_new_session=True) as marked,
        subprocess.Popen(sleep, env={"TEXT": f"{marker}=1"}, start_new_session=True) as stranger,
    ):
        descendants.stop(marker)
        endings = marked.poll(), stranger.poll()
        marked.kill()
        stranger.kill()
    assert endings == (-signal.SIGTERM, None)
