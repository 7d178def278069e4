"""Runs sprint and sends it SIGKILL, once for each line on stdin. Forking spares the imports.

`step N ARGS` kills it just before its Nth change to the outside world: starting a process,
renaming or deleting a file, or writing to the database. `time SECONDS ARGS` kills it after that
long. The answer to each line is the exit status.
"""

import importlib
import itertools
import os
import re
import signal
import sys
import threading
import time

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

    def on_call(frame, event, function):
        is_sql = event == "c_call" and function.__qualname__ == "Connection.execute"
        if is_sql and frame.f_locals["statement"].startswith(WRITES):
            step()

    def on_event(event, arguments):
        if event in EVENTS and not (event == "os.remove" and is_scratch(*arguments)):
            step()

    sys.addaudithook(on_event)
    sys.setprofile(on_call)
    threading.setprofile(on_call)


def main():
    for module in (
        "sprint.cli.commands.fire",
        "sprint.cli.commands.run",
        "sprint.cli.commands.watch",
        "sprint.cli.commands.reject",
        "sprint.cli.progress",
        "sprint.report.listing",
        "sprint.triggers.scheduled_run",
        "jinja2",
    ):
        importlib.import_module(module)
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
