"""Throwaway repositories, and the commands that are timed in them."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomlkit
from msgspec import Struct

SPRINT = str(Path(sys.executable).with_name("sprint"))
BUILD = 'echo done > "$SPRINT_ITEM.txt"'

_TOOLS = "git sh cat sleep mkdir rm sed grep head cut env node npm bash which uname true yes bwrap"
_IDENTITY = "[user]\nname = Bench\nemail = bench@example.invalid\n"
_CRONTAB_STAND_IN = """#!/bin/sh
if [ "$1" = -l ]; then cat "$HOME/crontab"; else cat > "$HOME/crontab"; fi
"""
# ralphy gives its agent the item in the prompt, and expects it to commit and print a result. With
# `git add -A`, its own files would be committed too, and its parallel merges would conflict.
_CLAUDE_STAND_IN = """#!/bin/sh
item=$({ echo "$@"; cat; } | grep -oE 'item[0-9]+_[0-9.]+s' | head -1)
pause=${item#*_}
[ "$pause" = 0s ] || sleep "${pause%s}"
echo done > "$item.txt"
git add "$item.txt" && git commit -qm "$item"
echo '{"type":"result","result":"Done.","usage":{"input_tokens":1,"output_tokens":1}}'
"""


class Bench(Struct, frozen=True):
    folder: Path
    env: dict[str, str]  # with a HOME and a PATH of its own, so no real agent can be found
    ralphy: str | None

    @classmethod
    def create(cls, folder, ralphy):
        tools = folder / "bin"
        tools.mkdir()
        for name in _TOOLS.split():
            if found := shutil.which(name):
                (tools / name).symlink_to(found)
        (tools / "python3").symlink_to(Path(sys.executable).resolve())
        for name, script in (("claude", _CLAUDE_STAND_IN), ("crontab", _CRONTAB_STAND_IN)):
            (tools / name).write_text(script)
            (tools / name).chmod(0o755)
        (folder / "crontab").touch()
        (folder / ".gitconfig").write_text(_IDENTITY)
        env = {"HOME": str(folder), "PATH": str(tools), "GIT_CONFIG_NOSYSTEM": "1"}
        return cls(folder, env, ralphy)

    def repository(self, files):
        root = Path(tempfile.mkdtemp(dir=self.folder))
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        self.run(root, "sh", "-c", "git init -qb main && git add -A && git commit -qm Start")
        return root

    def sprint(self, pauses, files=None, **settings):
        """A sprint with one item for each pause, which is how long its agent sleeps."""
        sleep = 'pause=${SPRINT_ITEM#*_}; sleep "${pause%s}"; ' if any(pauses) else ""
        toml = tomlkit.dumps({"agent_command": sleep + BUILD, **settings})
        root = self.repository({"backlog.md": backlog(pauses), "sprint.toml": toml} | (files or {}))
        self.run(root, SPRINT, "status")
        return root

    def run(self, root, *argv, stdin=b""):
        result = subprocess.run(argv, cwd=root, env=self.env, input=stdin, capture_output=True)
        if result.returncode:
            raise SystemExit(f"{argv} failed:\n{(result.stdout + result.stderr).decode()[-2000:]}")
        return result.stdout.decode()

    def seconds(self, root, *argv):
        os.sync()
        began = time.perf_counter()
        self.run(root, *argv)
        return time.perf_counter() - began

    def seconds_to_build(self, root, items, *argv):
        """A time counts only if every item is on the branch afterwards."""
        seconds = self.seconds(root, *argv)
        built = self.run(root, "git", "ls-tree", "--name-only", "main").count(".txt")
        if built != items:
            raise SystemExit(f"{argv} built {built} of {items} items")
        return seconds

    def peak_megabytes(self, root, *argv):
        """Of the largest single process. A small parent measures, since a fork inherits a peak."""
        measure = (
            "import resource, subprocess, sys;"
            "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        peak = int(self.run(root, sys.executable, "-c", measure, *argv))
        return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def names(pauses):
    return [f"item{number}_{pause}s" for number, pause in enumerate(pauses)]


def backlog(pauses):
    return "".join(f"- [ ] {name}\n" for name in names(pauses))
