"""Keeping the machine from sleeping, where the system has a way."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Each holds its lock while `cat` lives, and `cat` ends with our end of its pipe, however we die.
_INHIBITORS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=idle:sleep", "--who=sprint", "--why=A firing is running", "cat"),
)


@contextmanager
def staying_awake() -> Iterator[None]:
    with ExitStack() as stack:
        if argv := next((argv for argv in _INHIBITORS if shutil.which(argv[0])), None):
            nowhere = subprocess.DEVNULL
            inhibitor = subprocess.Popen(
                argv, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
            )
            stack.enter_context(inhibitor)
            stack.callback(inhibitor.terminate)
        yield
