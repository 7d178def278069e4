"""Debian's cron daemon and its `crontab` program."""

import os

import pytest

from tests.integration import needs
from tests.integration.projects import BUILD_COMMAND, VERIFY, buildable
from tests.support.repo import wait_until

pytestmark = pytest.mark.integration

AWKWARD_PATH = "my 100% project"
NO_DAEMON = "no cron daemon is running"
OTHER_JOBS = (
    b"# caf\xe9, in Latin-1\n"
    b"MAILTO=''\n"
    b"\n"
    b"  0\t0  30 2 *   echo 50\\% done  \n"
    b"# a line from Windows\r\n"
    b"0 0 30 2 * printf 'a\\rb' # sprint:0ther000\n"
)
LAST_COMMENT = b"# no newline after this"


@pytest.fixture
def project(machine):
    needs.program("crontab")
    checkout = buildable(machine, "one", path=AWKWARD_PATH)
    checkout.sprint("init", "--agent-command", BUILD_COMMAND)
    return checkout


def test_cron_takes_a_backlog_through_claude_code_to_all_clear(machine, cron, real_agent):
    project = buildable(machine, "one", "two", path=AWKWARD_PATH)
    project.configure(**real_agent("claude").settings(), allow=[BUILD_COMMAND])
    project.sprint("init", "--verify", VERIFY)

    project.sprint("start", "--every", "1m")
    assert b"# sprint:" in machine.crontab
    wait_until(lambda: not machine.crontab, seconds=300)

    assert project.landings() == [(1, "one"), (2, "two")]
    assert project.read("two.txt") == "two\n"
    assert len(project.messages("all-clear")) == 1
    assert project.json("status")["state"] == "all-clear"
    project.sprint("report", "--check")


def test_other_lines_stay_byte_for_byte(machine, project):
    machine.run("crontab", "-", stdin=os.fsdecode(OTHER_JOBS + LAST_COMMENT))
    assert machine.crontab == OTHER_JOBS + LAST_COMMENT

    project.sprint("start", "--every", "10m")
    project.sprint("start", "--every", "5m")
    ours = machine.crontab.removeprefix(OTHER_JOBS).removesuffix(LAST_COMMENT)
    assert ours.startswith(b"*/5 * * * * ") and ours.count(b"\n") == 1
    assert rb"my 100\% project" in ours

    project.sprint("stop")
    assert machine.crontab == OTHER_JOBS + LAST_COMMENT


def test_start_warns_only_while_no_daemon_runs(machine, project):
    assert NO_DAEMON in project.sprint("start").stderr
    machine.start_cron()
    assert NO_DAEMON not in project.sprint("start").stderr
