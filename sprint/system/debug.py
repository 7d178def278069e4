"""The debug log that `sprint -v` shows. Secrets are masked before any handler sees a line."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sprint.system.secrets import scrubbed
from sprint.system.text import one_line

logger = logging.getLogger("sprint")
log = logger.debug


def _mask_secrets(record: logging.LogRecord) -> bool:
    record.msg, record.args = one_line(scrubbed(record.getMessage())), ()
    return True


logger.addFilter(_mask_secrets)


@contextmanager
def ignoring(reason: str, *expected: type[Exception]) -> Iterator[None]:
    """Skip the rest of the block after an expected error, and log that error with the reason."""
    try:
        yield
    except expected as error:
        log("ignored %s (%s): %s", type(error).__name__, reason, error)
