"""Tools that a project runs beside sprint: the pre-commit framework, and a Redis server."""

import os
import signal
import subprocess
import sys

import pytest

from tests.integration import needs
from tests.support.repo import BUILD, boxes, is_running, wait_for_pid, write_program
from tests.support.user import PAUSE, paused, wait_until_waiting

pytestmark = pytest.mark.integration
PRE_COMMIT = (sys.executable, "-m", "pre_commit")
LOCAL_HOOK = """
repos:
  - repo: local
    hooks:
      - {id: pause, name: pause, entry: pause, language: system, always_run: true}
"""


@pytest.mark.parametrize(
    "command", [("git", "commit", "-m", "Mine"), (*PRE_COMMIT, "run")], ids=["commit", "by hand"]
)
def test_pre_commit_gets_back_the_edit_that_it_put_aside(repo, home, command):
    (home / "bin/bash").symlink_to(needs.program("bash"))
    write_program(home / "bin/pause", PAUSE)
    repo.commit("Hooks", {".pre-commit-config.yaml": LOCAL_HOOK})
    repo.set_up(boxes("a"), "echo agent > README")
    subprocess.run([*PRE_COMMIT, "install"], cwd=repo.root, check=True)
    repo.write("staged", "")
    repo.git("add", "staged")
    repo.write("README", "mine\n")
    with paused(repo, *command):
        assert repo.read("README") == "hello\n"
        firing = repo.spawn("fire")
        wait_until_waiting(repo)
    firing.wait(60)
    assert (repo.read("README"), repo.landed()) == ("mine\n", [])
    repo.git("checkout", "README")
    assert (repo.drain(), repo.read("README"), len(repo.prompts)) == (["landed"], "agent\n", 1)


@pytest.mark.skipif(sys.platform != "linux", reason="macOS cannot find such a daemon")
def test_a_redis_daemon_ends_with_the_firing(repo, home):
    options = "--daemonize yes --port 0 --dir ~ --unixsocket socket --pidfile own --logfile log"
    is_ready = "until grep -qis 'ready to accept' ~/log; do sleep 0.02; done"
    has_lost_marker = "cp ~/own ~/pid && ! grep -q SPRINT_MARK /proc/$(cat ~/pid)/environ"
    start = f"{needs.program('redis-server')} {options}; {is_ready}"
    record = repo.set_up(boxes("a"), f"{start}; {has_lost_marker} && {BUILD}", timeout="1m").fire()
    if has_survived := is_running(pid := wait_for_pid(home / "pid")):
        os.kill(pid, signal.SIGKILL)
    assert (record.outcome, has_survived) == ("landed", False)
