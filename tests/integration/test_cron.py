"""Debian's cron daemon and its `crontab` program."""

import os

import pytest

from tests.integration import needs
from tests.integration.projects import BUILD_COMMAND, VERIFY, buildable
from tests.support.repo import BUILD, wait_file, wait_until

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


def test_cron_takes_two_sprints_through_claude_code_while_the_user_commits(
    machine, cron, real_agent
):
    script = f"touch ~/began-$SPRINT_ITEM; {wait_file('$HOME/go-$SPRINT_ITEM')}; {BUILD}"
    project = buildable(machine, "one", "two", path=AWKWARD_PATH, script=script)
    project.configure(**real_agent("claude").settings(), allow=[BUILD_COMMAND])
    project.sprint("init", "--verify", f'[ "$SPRINT_ITEM" = "merge main" ] || {VERIFY}')
    machine.write(project.root / "x.md", f"- [ ] x1\n  - RUN: {BUILD_COMMAND}\n")
    project.sprint("new", "x", "x.md")

    def commit_while_building(*items):
        wait_until(lambda: all(machine.path(f"began-{item}").exists() for item in items), 300)
        machine.write(project.root / (file := f"mine-{items[0]}"), "mine\n")
        project.git("add", file), project.git("commit", "-qm", "Mine")
        for item in items:
            machine.write(f"go-{item}", "")

    project.sprint("start", "--every", "1m")
    line_of_main = machine.crontab
    project.sprint("-s", "x", "start", "--every", "1m")
    assert machine.crontab.count(b"# sprint:") == 2
    commit_while_building("one", "x1")
    wait_until(lambda: machine.crontab == line_of_main, seconds=300)
    commit_while_building("two")
    wait_until(lambda: not machine.crontab, seconds=300)

    ids = {each["item"]: each["id"] for each in project.firings()}
    assert project.landings() == [(ids["one"], "one"), (ids["two"], "two")]
    assert [each["outcome"] for each in project.firings()] == ["landed"] * len(ids)
    assert project.read("two.txt") == "two\n" and project.git("show", "x:x1.txt") == "x1"
    assert project.git("ls-files", "mine-*", "x1.txt").split() == ["mine-one", "mine-two"]
    assert project.git("show", "x:mine-one") == "mine"
    assert sorted(text[:9] for text in project.messages("all-clear")) == ["ALL CLEAR", "x: ALL CL"]
    for name in ("main", "x"):
        assert project.json("-s", name, "status")["state"] == "all-clear"
        project.sprint("-s", name, "report", "--check")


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
