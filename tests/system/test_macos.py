"""What macOS does differently, through stand-ins. None of this has run on a Mac."""

import os
import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from sprint import agents
from sprint.schedule.launchd import Launchd
from sprint.settings.schema import Sandbox
from sprint.system import descendants
from sprint.system.process import Command
from sprint.workspace.sandbox.executor import AgentRole, Scope
from sprint.workspace.sandbox.sandbox_exec import SandboxExec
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
    monkeypatch.setattr(sys, "platform", "darwin")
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
    repo.set_up(boxes("a"), script).stored_sprint()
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


def sandbox_profile(repo, workspace, agent=None, **scope):
    """The lines of the profile with their paths filled in, and the command's variables."""
    stand_in = 'while [ "$1" != -p ]; do shift; done; shift 2; "$@"'
    write_program(repo.home / "bin/sandbox-exec", stand_in)
    folders = (repo.root, repo.root / ".git", workspace, repo.home / "private", repo.home / "cache")
    sandbox = SandboxExec(Scope(Sandbox(), *folders, **scope))
    env = sandbox.environment(os.environ)
    with sandbox.guarding():
        command = sandbox.wrap(Command(["sh", "-c", 'touch "$TMPDIR/x"'], workspace, env), agent)
        subprocess.run(command.argv, env=command.env, check=True)
    assert not Path(env["TMPDIR"]).exists()
    places = dict(word.split("=", 1) for word in command.argv if re.match(r"P\d+=", word))
    profile = command.argv[command.argv.index("-p") + 1]
    assert str(repo.home) not in profile
    return re.sub(r'\(param "(\w+)"\)', lambda name: places[name[1]], profile).splitlines(), env


def last_rule(profile, place):
    """The rule that decides about a place."""
    filters = [f"(subpath {each})" for each in (place, *place.parents)]
    return [line for line in profile if any(each in line for each in filters)][-1]


def test_the_sandboxs_profile_has_the_innermost_rule_last(repo, home):
    workspace = home / '.local/state/sprint/a "b'
    profile, _ = sandbox_profile(repo, workspace, AgentRole(agents.CLIS["claude"], "agent"))
    for absent in (home / ".ssh/id", home / ".codex", repo.root / ".git/modules/a/config"):
        assert last_rule(profile, absent).startswith("(deny file-read-data")
    assert "(deny file-write*" in last_rule(profile, home / ".claude/settings.json")
    assert f"(deny file-write-unlink (literal {home}/.claude))" in profile
    assert "(deny" not in last_rule(profile, workspace / "file")


def test_only_an_agent_gets_the_keychains(repo, home):
    keychain, claude = home / "Library/Keychains/login", AgentRole(agents.CLIS["claude"], "agent")
    assert "(deny" in last_rule(sandbox_profile(repo, home / "w")[0], keychain)
    assert "(deny" not in last_rule(sandbox_profile(repo, home / "w", claude)[0], keychain)


def test_a_job_in_place_cannot_make_or_move_the_settings(repo):
    profile, _ = sandbox_profile(repo, repo.root, is_in_place=True)
    for name in ("sprint.toml", "loop.md", ".sprint/prompts/item.md", ".git/hooks/pre-commit"):
        assert "(deny file-write*" in last_rule(profile, repo.root / name)
    assert f"(deny file-write-unlink (literal {repo.root}/.sprint))" in profile


def test_temporary_files_can_be_made_and_other_processes_cannot_be_signalled(repo, home):
    profile, env = sandbox_profile(repo, home / "w")
    assert len(env["TMPDIR"]) < 40 and env["TMPPREFIX"].startswith(env["TMPDIR"])
    (pattern,) = re.findall(r'\(regex #"(.*)"\)', "\n".join(profile))
    assert re.match(pattern, "/private/var/folders/ab/cd/T/tmp.X1/file")
    assert not re.match(pattern, "/private/var/folders/ab/cd/T/tmpfile")
    assert profile.index("(deny signal)") < profile.index("(allow signal (target same-sandbox))")
