"""The command line. It parses arguments, calls an operation of `api`, and prints."""

import atexit
import os
import sys
import threading
from typing import NoReturn

from sprint.system.debug import ignoring


def main() -> NoReturn:
    from sprint.cli.app import run

    status = run(sys.argv[1:])
    _exit_quickly(status)
    sys.exit(status)


def _exit_quickly(status: int) -> None:
    """Exit as Python would, but without freeing each object first, which takes 20 ms."""
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        return  # Python waits for the others
    atexit._run_exitfuncs()
    with ignoring("Python's own exit reports it", OSError):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)
