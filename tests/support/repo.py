"""A real git repository with a sprint in it, and a scripted agent."""

import json
import os
import re
import shlex
import shutil
import subprocess
import time
from datetime import timedelta
from pathlib import Path

import psutil
import tomlkit

from sprint.firing.context import Controls
from sprint.planning.assignment import Idle
from sprint.store.stored_sprint import StoredSprint
from sprint.system import clock
from sprint.triggers.fire import fire_item
from tests.support import launch

SPRINT = launch.SPRINT
REAL_START = shlex.join([SPRINT[0], "-P", "-m", "sprint"])  # as a crontab line has it
BUILD = 'echo "$SPRINT_ITEM" > "$SPRINT_ITEM.txt"'


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def report(**outcome):
    """A shell line that writes the outcome file."""
    return f'printf %s {shlex.quote(json.dumps(outcome))} > "$SPRINT_OUTCOME"'


def boxes(*names):
    return "".join(f"- [ ] {name}\n" for name in names)


def wait_file(path, *, written=False):
    """A shell line that waits until the file exists, or until something is written in it."""
    test = "-s" if written else "-e"
    return f'until [ {test} "{path}" ]; do sleep 0.02; done'


def put_back(folder, copy):
    """Make the folder like its copy. It stays itself, since a process may be working in it."""
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(copy, folder, symlinks=True, dirs_exist_ok=True)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def wait_for_pid(path):
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def sprint(*args, cwd=None, expect=0, env=None):
    process = launch.start(args, cwd, os.environ | (env or {}))
    try:
        printed = process.communicate(timeout=300)
    finally:
        process.kill()
    result = subprocess.CompletedProcess(process.args, process.returncode, *printed)
    assert "Traceback" not in result.stderr and "a bug" not in result.stderr, result.stderr
    assert expect is None or result.returncode == expect, result.stdout + result.stderr
    return result


class Repo:
    def __init__(self, root):
        self.root = root
        self.home = Path.home()
        self.later = timedelta()
        self.stopwatch = time.monotonic
        self._processes = []

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True)
        repo = cls(root)
        repo.git("init", "-q", "-b", "main", "--template=")  # without the sample hooks
        (root / ".git/hooks").mkdir()
        repo.write(".git/info/exclude", "")
        repo.commit("Start", {"README": "hello\n"})
        return repo

    def set_up(self, markdown, script=BUILD, **settings):
        """Commit a backlog and settings. The agent's script records each prompt first."""
        self.set_agent(script)
        self.settings = {} if "agent" in settings else {"agent_command": str(self.home / "agent")}
        self.configure(**settings)
        self.commit(
            "Add the backlog", {"backlog.md": markdown, "sprint.toml": self.read("sprint.toml")}
        )
        return self

    def set_agent(self, body, name="agent"):
        (self.home / "calls").mkdir(exist_ok=True)
        record = f'cat > "$HOME/calls/$SPRINT_FIRING-{Path(name).name}"'
        write_program(self.home / name, f"{record}\nREPO={shlex.quote(str(self.root))}\n{body}")
        return str(self.home / name)

    def configure(self, **settings):
        self.settings |= settings
        self.write("sprint.toml", tomlkit.dumps(self.settings))

    def git(self, *args, check=True):
        result = subprocess.run(
            ["git", *map(str, args)], cwd=self.root, capture_output=True, text=True
        )
        assert not check or result.returncode == 0, result.stderr
        return result.stdout.rstrip("\n")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name="backlog.md"):
        return (self.root / name).read_bytes().decode()

    def commit(self, message, files=None):
        for name, content in (files or {}).items():
            self.write(name, content)
        if files:
            self.git("add", "--", *files)
        self.git("-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def repository(self):
        return self.stored_sprint().repo

    def stored_sprint(self):
        return StoredSprint.open(self.root, lambda: clock.now() + self.later)

    def fire(self):
        """One firing in this process, at the time that `later` makes it."""
        return fire_item(self.stored_sprint(), Controls(stopwatch=self.stopwatch))

    def drain(self):
        outcomes = []
        while not isinstance(result := self.fire(), Idle):
            outcomes.append(result.outcome)
            assert len(outcomes) < 200
        return outcomes

    def sprint(self, *args, **options):
        return sprint(*args, cwd=self.root, **options)

    def json(self, *args, expect=0):
        return json.loads(self.sprint(*args, "--json", expect=expect).stdout)

    def spawn(self, *args):
        process = launch.start(args, self.root, os.environ, detached=True)
        self._processes.append(process)
        return process

    def end_processes(self):
        for process in self._processes:
            process.terminate()
            process.wait(30)
            process.stdout.close()

    @property
    def prompts(self):
        calls = sorted(
            (self.home / "calls").iterdir(), key=lambda p: (int(p.name.split("-")[0]), p.name)
        )
        return [call.read_bytes().decode() for call in calls]

    def landings(self, branch="main"):
        """The firing ID and item of each landing, oldest first."""
        values = "%(trailers:key=Sprint-Firing,key=Sprint-Item,valueonly,separator=%x09)"
        log = self.git(
            "log", "--reverse", "--grep=^Sprint-Outcome: landed", f"--format={values}", branch
        )
        return [(int(line.split("\t")[0]), line.split("\t")[1]) for line in log.splitlines()]

    def landed(self, branch="main"):
        return [item for _, item in self.landings(branch)]

    def messages(self, kind):
        return [
            message.text for message in self.repository().state.messages() if message.kind == kind
        ]

    def firings(self):
        return self.repository().state.firings()

    @property
    def status(self):
        return self.git("status", "--porcelain")

    @property
    def sentinel(self):
        return self.root / ".git" / "sprint" / "ALL_CLEAR"

    @property
    def crontab(self):
        table = self.home / "crontab"
        return table.read_bytes() if table.exists() else b""

    def cron_tick(self, table=None, part="", *, afresh=False):
        """Run our crontab line as cron would: in the home directory, with almost no environment.

        Sprint comes from the fork server, unless `afresh` asks for the line exactly as it is.
        """
        marker = re.compile(rf"# sprint:\w{{8}}{part and '-'}{part}$".encode())
        (line,) = filter(marker.search, (table or self.crontab).split(b"\n"))
        command = line.split(b" ", 5)[5]
        assert b"%" not in command.replace(rb"\%", b""), "cron ends a command at a bare %"
        if not afresh:
            command = command.replace(REAL_START.encode(), launch.shell_command().encode())
        env = {"HOME": str(self.home), "PATH": "/nowhere", "SHELL": "/bin/sh"}
        argv = [b"/bin/sh", b"-c", command.replace(rb"\%", b"%")]
        return subprocess.run(argv, cwd=self.home, env=env, capture_output=True, text=True)
