"""Imports sprint once, and forks a `python -m sprint` for each request.

The imports take longer than most commands. A request comes over the socket that is stdin, as four
descriptors: a channel, and the command's three streams. The channel brings a line of JSON, and
takes back two lines: the command's pid, and then its exit status.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

import sprint

# These need an extra, which is slow to import and would make every fork slower.
LEFT_OUT = (
    "sprint.__main__",
    "sprint.agents.acp.client",
    "sprint.cli.mcp_server",
    "sprint.cli.top_screen",
    "sprint.fleet.",
)
# Sprint imports these only where it uses them.
LIBRARIES = ("croniter", "pathspec", "yaml")


def import_modules():
    ours = [module.name for module in pkgutil.walk_packages(sprint.__path__, "sprint.")]
    for name in (*ours, *LIBRARIES):
        if not name.startswith(LEFT_OUT):
            importlib.import_module(name)
    gc.freeze()  # a collection in a fork would copy every page


def serve():
    """Return a request's descriptors in a new process. Exit once the tests have ended."""
    requests = socket.socket(fileno=os.dup(0))
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if not os.fork():
            requests.close()
            return descriptors
        close(descriptors)
        reap()
    os._exit(0)


def reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def close(descriptors):
    for descriptor in descriptors:
        os.close(descriptor)


def report_ending(child, channel):
    """Send the child's exit status and exit. Only its parent can learn that."""
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os.write(channel, b"%d\n" % status)
    finally:
        os._exit(0)


def take_streams(streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    close(streams)
    sys.stdin = sys.__stdin__ = reopened(sys.stdin)
    sys.stdout = sys.__stdout__ = reopened(sys.stdout)
    sys.stderr = sys.__stderr__ = reopened(sys.stderr)
    sys.stderr.reconfigure(line_buffering=True)


def reopened(old):
    """Open a standard stream anew, since the old object remembers what kind of file it had."""
    return open(old.fileno(), old.mode, errors=old.errors, newline="\n", closefd=False)


def take_surroundings(request):
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    sys.argv[1:] = request["arguments"]
    sys.path.insert(0, request["cwd"])
    if request["detached"]:
        os.setsid()
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def run_sprint():
    """Do what `python -m sprint` does, and return the exit status."""
    try:
        runpy.run_module("sprint", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        return ending.code
    return 0


def leave(status):
    """Exit as the interpreter does, but without freeing each module, which copies every page."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main():
    import_modules()
    channel, *streams = serve()
    with open(channel, closefd=False) as lines:
        request = json.loads(lines.readline())
    if child := os.fork():
        close(streams)
        report_ending(child, channel)
    take_streams(streams)
    take_surroundings(request)
    os.write(channel, b"%d\n" % os.getpid())
    os.close(channel)
    leave(run_sprint())


if __name__ == "__main__":
    main()
