"""Starts shell scripts under their marker's resource limit without a `preexec_fn`.

With a `preexec_fn`, Python copies the whole process. In one as large as pytest's, that is a fifth
of a firing's time. `prlimit` sets the same limit, and Python starts it without the copy.
"""

import os
import resource
import subprocess
from pathlib import Path

import psutil

PRLIMIT = "/usr/bin/prlimit"
SHEBANG = b"#!/bin/sh\n"


def install():
    """Change `Popen` for the rest of this process, if there is a `prlimit`."""
    if not os.access(PRLIMIT, os.X_OK):
        return
    start = subprocess.Popen.__init__

    def start_quickly(self, args, *more, preexec_fn=None, **options):
        if (limit := limit_set_by(preexec_fn)) and is_shell(args[0]):
            args, preexec_fn = [PRLIMIT, f"--locks={limit}:", "--", *args], None
        start(self, args, *more, preexec_fn=preexec_fn, **options)

    subprocess.Popen.__init__ = start_quickly


def limit_set_by(function):
    """The soft limit on file locks, if setting that is all that the function does."""
    if getattr(function, "func", None) is not resource.setrlimit:
        return None
    kind, (soft, hard) = function.args
    return soft if (kind, hard) == (psutil.RLIMIT_LOCKS, resource.RLIM_INFINITY) else None


def is_shell(program):
    """Only these are sure to start. For another program, a test may expect Python's own error."""
    path = Path(program)
    if not (path.is_absolute() and path.is_file() and os.access(path, os.X_OK)):
        return False
    with path.open("rb") as file:
        return program == "/bin/sh" or file.read(len(SHEBANG)) == SHEBANG
