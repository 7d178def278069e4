"""The sandbox's settings, and the executors that can be tested without bubblewrap."""

import os
import re
import subprocess

import pytest

from sprint import agents
from sprint.settings import config
from sprint.settings.schema import Sandbox
from sprint.system.errors import SettingsError
from sprint.system.process import Command
from sprint.workspace.sandbox import refusals
from sprint.workspace.sandbox.bubblewrap import Bubblewrap
from sprint.workspace.sandbox.executor import AgentRun, Scope
from sprint.workspace.sandbox.sandbox_exec import SandboxExec
from tests.support.repo import BUILD, boxes, report, write_program


@pytest.mark.parametrize(
    ("text", "permissions"),
    [
        ("", "edit"),
        ("[sandbox]", "full"),
        ("[sandbox]\nenabled = false", "edit"),
        ('permissions = "edit"\n[sandbox]\nenabled = true', "edit"),
    ],
)
def test_permissions_are_full_in_the_sandbox_unless_they_are_set(text, permissions):
    assert config.parse(text.encode()).permissions == permissions


@pytest.mark.parametrize(
    "table",
    ['hide = ["~/*.key"]', 'write = ["/"]', 'command = ["srt"]\nhide = ["x"]', "wirte = []"],
)
def test_a_setting_that_would_not_do_what_it_says_is_refused(table):
    with pytest.raises(SettingsError, match=r"sandbox\."):
        config.parse(f"[sandbox]\n{table}".encode())


def test_init_sets_the_sandbox_the_permissions_and_the_allow_list(repo):
    said = repo.sprint("init", "--sandbox", "--allow", "make lint", "--permissions", "edit")
    assert "install bubblewrap" in said.stderr or "sandbox-exec" in said.stderr
    repo.sprint("init", "--allow", "just", "--allow", "make lint")
    settings = repo.project().last_settings
    assert (settings.sandbox.enabled, settings.permissions) == (True, "edit")
    assert settings.allow == ("make lint", "just")
    repo.sprint("init", "--no-sandbox")
    assert not repo.project().last_settings.sandbox.enabled


def test_the_users_command_goes_before_all_that_an_agent_can_change(repo, home):
    write_program(repo.root / "box", 'INSIDE=yes exec env "$@"')
    write_program(repo.root / ".git/hooks/pre-commit", 'echo "hook $INSIDE" >> ~/seen')
    note = 'echo "{} $INSIDE" >> ~/seen'.format
    reviewer = repo.set_agent(f"{note('review')}; {report(status='approved')}", "reviewer")
    planted = "mkdir -p .venv/bin; for f in box .venv/bin/env; do echo exit > $f; chmod +x $f; done"
    repo.set_up(
        f"- [ ] a\n  - check: `{note('check')}`\n",
        f"{note('agent')}; {BUILD}; {planted}; rm box",
        setup=note("setup"),
        verify=note("verify"),
        review="critic",
        agents={"critic": {"command": reviewer}},
        sandbox={"command": ["./box"]},
    )
    (home / "seen").write_text("")
    assert repo.fire().outcome == "landed"
    steps = ("setup", "agent", "hook", "verify", "check", "review")
    assert set((home / "seen").read_text().splitlines()) == {f"{step} yes" for step in steps}


@pytest.mark.parametrize("command", [["false"], ["true"], ["not-installed"]])
def test_a_sandbox_that_cannot_start_is_a_hold(repo, home, command):
    for name, status in (("false", 1), ("true", 0)):
        write_program(home / "bin" / name, f"exit {status}")
    record = repo.set_up(boxes("a"), sandbox={"command": command}).fire()
    assert (record.outcome, repo.prompts) == ("held", []) and "`sandbox.command`" in record.reason
    assert "cannot start" in repo.sprint("doctor", "--here", expect=1).stdout


@pytest.mark.parametrize(
    "line",
    [
        "touch: cannot touch '/data/x': Read-only file system",
        "/bin/sh: 1: cannot create /data/x: Read-only file system",
        "OSError: [Errno 30] Read-only file system: '/data/x'",
        "Error: EROFS: read-only file system, mkdir '/data/x'",
        r'{"cwd":"/work","text":"ok\nmkdir: /data/x: Read-only file system\nsee /docs"}',
    ],
)
def test_a_refused_write_is_found_in_what_tools_print(line):
    assert set(refusals.find(line.encode(), Bubblewrap.refusal)) == {"/data/x"}


def test_on_macos_the_profile_has_the_innermost_rule_last(repo, home):
    """With a stand-in for `sandbox-exec`, which shows only that it is given the right rules."""
    write_program(home / "bin/sandbox-exec", 'while [ "$1" != -p ]; do shift; done; shift 2; "$@"')
    workspace, private = home / '.local/state/sprint/a "b', home / "private"
    for folder in (workspace, private, home / ".ssh", home / ".codex"):
        folder.mkdir(parents=True)
    scope = Scope(Sandbox(), repo.root, repo.root / ".git", workspace, private, home / "cache")
    run = AgentRun(agents.CLIS["claude"], "agent")
    command = SandboxExec(scope).wrap(Command(["sh", "-c", "echo ran"], workspace, os.environ), run)
    assert subprocess.check_output(command.argv, env=command.env) == b"ran\n"
    places = [word.partition("=")[2] for word in command.argv if re.match(r"P\d+=", word)]
    profile = command.argv[command.argv.index("-p") + 1]
    rules = dict(zip(places, profile.splitlines()[-len(places) :], strict=True))
    assert all(rules[str(home / name)].startswith("(deny") for name in (".ssh", ".codex"))
    assert "(deny file-write*" in rules[str(home / ".claude/settings.json")]
    assert places.index(str(workspace)) > places.index(str(workspace.parent))
    assert str(home) not in profile
