"""The command line. It parses arguments, calls an operation of `api`, and prints."""

import atexit
import os
import sys
import threading
from pathlib import Path
from typing import NoReturn

from sprint.system.text import print_error


def main() -> NoReturn:
    from sprint.cli.app import run

    _replace_closed_streams()
    _exit(_flush_output(run(sys.argv[1:])))


def _replace_closed_streams() -> None:
    """After `>&-`, Python has None for the stream."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115


def _flush_output(status: int) -> int:
    """Return the exit status, which is a failure if some output could not be written."""
    try:
        print(end="", flush=True)
    except OSError as error:
        if not (status or isinstance(error, BrokenPipeError)):  # as after `| head`
            print_error(f"sprint: the output is incomplete: {error.strerror}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        return status or 1
    return status


def _exit(status: int) -> NoReturn:
    """Exit as Python would, but without freeing each object first, which takes 10 ms."""
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        sys.exit(status)  # which waits for the other threads
    atexit._run_exitfuncs()
    os._exit(status)
