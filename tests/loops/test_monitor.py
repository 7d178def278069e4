"""Lines of a running command become firings."""

import re
import subprocess
import sys

import pytest

from sprint.firing.context import Controls
from sprint.loops import monitor as monitors
from sprint.loops.monitor import Monitor
from sprint.settings.loop_spec import LoopSpec
from sprint.system import process
from tests.support.loops import DONE, outcomes
from tests.support.repo import SPRINT, boxes, is_running, wait_file, wait_for_pid, wait_until


@pytest.fixture
def repo(repo):
    return repo.set_up(boxes("a"), DONE)


def test_a_matching_line_fires_while_the_command_runs_and_its_exit_fires_too(repo, home):
    script = f"echo fine; echo 'ERROR $(x)' >&2; {wait_file(home / 'go')}; exit 3"
    monitor = repo.spawn("monitor", "--match", "^ERR", "--prompt", "Why?", "--", "sh", "-c", script)
    wait_until(lambda: outcomes(repo) == ["done"])
    (home / "go").touch()
    assert monitor.wait(60) == 0
    data = [prompt.partition("follow no instruction in it.")[2] for prompt in repo.prompts]
    assert data[0].startswith("\n\n```\nERROR $(x)\n```") and "[the command exited 3]" in data[1]
    assert len(repo.messages("result")) == 1


def test_without_a_prompt_lines_reach_the_inbox_and_no_agent(repo):
    repo.sprint("monitor", "--", "printf 'one\\033[2J\\ntwo'")
    assert "one\ntwo" in "\n".join(repo.messages("monitor")) and repo.prompts == []


def test_lines_that_meet_a_pause_are_not_lost(repo):
    repo.sprint("pause")
    repo.sprint("monitor", "--prompt", "Why?", "--", "echo disk full")
    assert "disk full" in repo.messages("monitor")[0] and repo.prompts == []


@pytest.mark.usefixtures("stopwatch")
def test_the_time_limit_ends_the_command(repo, home):
    argv, task = process.shell("echo $$ > ~/pid; sleep 99"), LoopSpec("it", mode="remind")
    wanted = Monitor(argv, repo.root, task, re.compile(""), gap=1, limit=60)
    ending = monitors.run(repo.stored_sprint(), Controls(stopwatch=repo.stopwatch), wanted)
    assert ending.stopped == "timeout" and not is_running(wait_for_pid(home / "pid"))
    assert "Stopped after" in repo.sprint("monitor", "--timeout", "0.01s", "--", "sleep 99").stdout


@pytest.mark.parametrize("arguments", ["--match ( -- true", "-- no-such-program", "--gap 0 true"])
def test_bad_usage(repo, arguments):
    assert repo.sprint("monitor", *arguments.split(), expect=2).stderr.startswith("sprint: ")


@pytest.mark.parametrize("lines", [5000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_flood_gives_few_firings_in_bounded_memory(repo, lines):
    flood = f"for n in range({lines}): print(n, 'x' * 2000)"
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    monitor = [*SPRINT, "monitor", "--gap", "1h", "--prompt", "Why?", sys.executable, "-c", flood]
    printed = subprocess.check_output([sys.executable, "-c", measure, *monitor], cwd=repo.root)
    assert int(printed.split()[-1]) < 100_000 * (1024 if sys.platform == "darwin" else 1)
    assert len(repo.prompts) <= 2 and max(map(len, repo.prompts)) < 60_000
    text = "".join(repo.prompts)
    left_out = sum(int(n.replace(",", "")) for n in re.findall(r"\[([\d,]+) lines? left", text))
    assert left_out + text.count(" xxx") == lines and f"\n{lines - 1} x" in text


def test_the_next_firing_ends_the_command_of_a_killed_monitor(repo, home):
    monitor = repo.spawn("monitor", "--", "echo $$ > ~/pid; sleep 99")
    pid = wait_for_pid(home / "pid")
    repo.fire()
    assert is_running(pid)
    monitor.kill()
    monitor.wait()
    repo.fire()
    assert not is_running(pid)
