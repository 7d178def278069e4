"""Runs sprint and sends it SIGKILL, once for each line on stdin. Forking spares the imports.

`step N ARGS` kills it just before its Nth change to the outside world: starting a process,
renaming or deleting a file, or writing to the database. `time SECONDS ARGS` kills it after that
long. The answer to each line is the exit status.
"""

import gc
import itertools
import os
import re
import signal
import sqlite3
import sys
import time
from functools import partial

import fork_server

from sprint.cli.app import run

EVENTS = ("subprocess.Popen", "os.rename", "os.remove")
WRITES = ("REPLACE", "INSERT", "COMMIT")


def is_scratch(path, folder_descriptor):
    """A file of a whole folder that is being deleted, or of a workspace's private repository."""
    return folder_descriptor not in (None, -1) or bool(
        re.search(r"/worktrees/.*/\.git/", str(path))
    )


def die_at_step(number):
    steps = itertools.count(1)

    def step():
        if next(steps) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    class Connection(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement.startswith(WRITES):
                step()
            return super().execute(statement, *values)

    def on_event(event, arguments):
        if event in EVENTS and not (event == "os.remove" and is_scratch(*arguments)):
            step()

    sys.addaudithook(on_event)
    sqlite3.connect = partial(sqlite3.connect, factory=Connection)


def main():
    fork_server.import_modules()
    fork_server.fill_caches()
    gc.freeze()
    for line in sys.stdin:
        mode, amount, *arguments = line.split()
        if not (child := os.fork()):
            os.dup2(2, 1)
            if mode == "step":
                die_at_step(int(amount))
            os._exit(run(arguments))
        if mode == "time":
            time.sleep(float(amount))
            os.kill(child, signal.SIGKILL)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
