"""Loops under real cron, into real tmux, and through the real Claude Code."""

import json

import pytest

from tests.integration import needs
from tests.integration.machine import Checkout
from tests.integration.projects import BUILD_COMMAND, buildable
from tests.support.repo import report, wait_until

pytestmark = pytest.mark.integration


def test_cron_fires_a_manifest_loop_a_one_shot_and_the_canary(machine, cron):
    project = buildable(machine, "one", path="my 100% project")
    loop = {"name": "note", "every": "1m", "command": "echo noted > note.txt", "firings": 1}
    project.configure(agent_command=BUILD_COMMAND, loop=[loop])

    project.sprint("cron", "sync")
    project.sprint("cron", "create", "--at", "1s", "--mode", "remind", "Stand up")
    assert "the scheduler fired it" in project.sprint("doctor", "--canary").stdout
    wait_until(lambda: not machine.crontab, seconds=200)

    assert [item for _, item in project.landings()] == ["note"]
    assert project.messages("reminder").count("Stand up") == 1


def test_a_tmux_session_receives_the_prompt_unless_a_shell_would_run_it(machine):
    machine.link("tmux", needs.program("tmux"))
    project = buildable(machine, "one")
    project.configure(agent_command=BUILD_COMMAND, scheduler="serve")
    machine.run("tmux", "new-session", "-d", "-s", "work", "cat > typed")
    machine.run("tmux", "new-session", "-d", "-s", "shell", "exec sh")
    machine.run("tmux", "new-session", "-d", "-s", "busy", "exec bash --rcfile /dev/null")
    machine.run("tmux", "send-keys", "-t", "busy", "sleep 99", "Enter")
    machine.run("tmux", "copy-mode", "-t", "work")
    machine.link("claude", needs.program("tee"))
    machine.run("tmux", "new-session", "-d", "-s", "agent", "exec sh")
    machine.run("tmux", "send-keys", "-t", "agent", "claude told", "Enter")
    wait_until(machine.path("told").exists)
    text = "Enter; touch $HOME/ran #{pane_id} C-c"

    for session in ("work", "agent", "shell", "busy", "absent"):
        options = ("--mode", "in-session", "--session", session, "--name", session)
        project.sprint("loop", "5m", text, *options)
        project.sprint("fire", session, expect=0 if session in ("work", "agent") else 1)

    wait_until(lambda: {machine.path(f).read_text() for f in ("typed", "told")} == {f"{text}\n"})
    *_, shell, busy, absent = (firing["reason"] for firing in project.firings())
    assert "could run the text" in shell and "could run the text" in busy
    assert "start that session" in absent
    assert not machine.path("ran").exists()


def test_a_wakeup_resumes_a_claude_code_conversation(machine, real_agent):
    claude = real_agent("claude")
    wake = report(status="done", summary="Still building.", wake_in=60, reason="it is building")
    script = f'echo "look number $SPRINT_FIRING"; [ $SPRINT_FIRING = 1 ] && {wake} && exit\n'
    files = {
        "backlog.md": "- [x] a\n",
        "build.sh": script + report(status="done", summary="Built."),
    }
    project = Checkout(machine, "project", files)
    project.configure(**claude.settings(), allow=[BUILD_COMMAND], scheduler="serve")

    project.sprint("loop", f"Watch the build.\nRUN: {BUILD_COMMAND}", "--name", "build")
    project.sprint("serve")

    assert [firing["summary"] for firing in project.firings()] == ["Still building.", "Built."]
    last = json.dumps(claude.model.requests()[-1])
    assert "look number 1" in last and "look number 2" in last
    assert project.json("cron", "list")["loops"] == []


def test_a_user_with_no_repository_gets_a_reminder_a_backup_and_word_of_a_kill(machine, cron):
    every_minute = ("cron", "create", "* * * * *", "--firings", "1", "--command")
    machine.write("notes/today.md", "mine")
    machine.sprint("cron", "create", "--at", "in 2 seconds", "--mode", "remind", "Call the bank")
    machine.sprint(*every_minute, "cp -r notes backup")
    machine.sprint(*every_minute, "sleep 20; kill -9 $PPID", "--name", "doomed")
    command = "mkdir -p told; cat >> told/all"
    personal = machine.path(".local/state/sprint/personal/sprint.toml")
    personal.write_text(f'{personal.read_text()}[notify]\ncommand = "cd; {command}"\n')
    told = machine.path("told/all")
    wait_until(lambda: told.exists() and "the runner died" in told.read_text(), 200)
    assert "Call the bank" in told.read_text()
    assert machine.path("backup/today.md").read_text() == "mine"
