"""What macOS does differently, through stand-ins. None of this has run on a Mac."""

import os
import plistlib
import shutil
import subprocess

import psutil
import pytest

from sprint.schedule.launchd import Launchd
from sprint.system import descendants
from tests.support.repo import Repo, boxes, is_running, write_program


@pytest.fixture
def sleepers():
    """Starts processes, each in a session of its own."""
    started = []

    def start(**env):
        argv = [shutil.which("sleep"), "60"]
        started.append(subprocess.Popen(argv, env=env, start_new_session=True))
        return started[-1].pid

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_the_session_that_launchd_shares_is_never_ended_whole(sleepers, monkeypatch):
    marker, getsid = descendants.new_marker(), os.getsid
    app, stranger = sleepers(**{marker: "1"}), sleepers()
    monkeypatch.setattr(os, "getsid", lambda pid: 1 if pid in (app, stranger) else getsid(pid))
    monkeypatch.setattr(psutil, "pids", lambda: [app, stranger])
    descendants.stop(marker)
    assert (is_running(app), is_running(stranger)) == (False, True)


def test_a_noted_child_is_found_though_no_environment_can_be_read(sleepers, monkeypatch, tmp_path):
    def fail(_):
        raise SystemError

    marker = descendants.new_marker()
    descendants.note(note := tmp_path / "child", child := sleepers(**{marker: "1"}))
    monkeypatch.setattr(psutil.Process, "environ", fail)
    assert not descendants.wait_for(marker, note, 0.1)
    descendants.stop(marker, descendants.noted(note))
    assert descendants.wait_for(marker, note, 10) and not is_running(child)


def test_workspaces_have_no_space_in_their_path(repo, home, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "Application Support"))
    repo.set_up(boxes("a"), verify="test -d $PWD")
    assert repo.fire().outcome == "landed"


@pytest.mark.parametrize(
    ("script", "files"), [("mv README Readme", "Readme\nsrc/a"), ("mv src SRC", "README\nSRC/a")]
)
def test_a_rename_that_only_changes_case_lands(repo, script, files):
    repo.commit("Code", {"src/a": ""})
    repo.set_up(boxes("a"), script).project()
    repo.git("switch", "-qc", "mine")
    repo.git("config", "core.ignoreCase", "true")
    repo.fire()
    listed = repo.git("ls-tree", "-r", "--name-only", "main").split()
    assert [name for name in listed if "." not in name] == files.split()


def test_launchd_jobs_run_at_full_speed_log_errors_and_are_warned_about(home):
    write_program(home / "bin/launchctl", '[ "$1" != getenv ] || echo /private/agent')
    repo = Repo.create(home / "Documents/project").set_up(boxes("a"), scheduler="launchd")
    said = repo.sprint("start", "--quick").stderr
    assert "denies scheduled jobs your Documents" in said and "idle Mac sleeps" in said
    (file,) = home.glob("Library/LaunchAgents/*")
    job = plistlib.loads(file.read_bytes())
    assert job["ProcessType"] == "Interactive" and job["StandardErrorPath"] in said
    assert Launchd().environment()["SSH_AUTH_SOCK"] == "/private/agent"
