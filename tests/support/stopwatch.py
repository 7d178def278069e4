"""A stand-in for the monotonic clock, so that a test meets a time limit without waiting for it."""

import time
from pathlib import Path

# A shell line that lasts for two minutes on the stopwatch.
TWO_MINUTES = 'echo $$ > "$HOME/pid"; until [ -e "$HOME/skipped" ]; do sleep 0.02; done'

_STEP, _TOTAL = 4, 120  # seconds


class Stopwatch:
    """Skips two minutes once a command has written `~/pid`, and then makes `~/skipped`.

    A limit of one minute is then met only after the command has got that far. It skips a step at
    each reading, since the command may get there before its start has been timed.
    """

    def __init__(self):
        self._home, self._skipped = Path.home(), 0

    def __call__(self):
        pid = self._home / "pid"
        if self._skipped == _TOTAL:
            (self._home / "skipped").touch()
        elif pid.exists() and pid.read_text():
            self._skipped += _STEP
        return time.monotonic() + self._skipped
