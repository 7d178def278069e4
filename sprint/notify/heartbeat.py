"""Pings in the healthchecks.io convention: `/start`, then the URL itself or `/fail`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from sprint.planning.readiness import is_disabled
from sprint.store.project import Project
from sprint.system.debug import ignoring
from sprint.system.errors import SettingsError

_TIMEOUT = 10


@contextmanager
def pinging(project: Project) -> Iterator[None]:
    """Ping before and after a scheduled run.

    `/fail` means that the run raised an error or could not reach its remote. A failed item does not
    count.
    """
    with ignoring("the last valid settings say where to report the failure", SettingsError):
        project.settings(project.branch())
    url = "" if is_disabled() else project.last_settings.notify.heartbeat
    _ping(url, "/start")
    try:
        yield
    except Exception:
        _ping(url, "/fail")
        raise
    _ping(url, "/fail" if project.state.remote.get().unreachable else "")


def _ping(url: str, ending: str) -> None:
    """Send one ping. Errors are ignored, since the monitoring service reports a missing ping."""
    if not url:
        return
    from http.client import HTTPException
    from urllib.request import urlopen

    def send() -> None:
        with ignoring("the monitor notices the missing ping", OSError, ValueError, HTTPException):
            address = urlsplit(url)
            target = address._replace(path=address.path.rstrip("/") + ending).geturl()
            urlopen(target, timeout=_TIMEOUT).close()

    (thread := threading.Thread(target=send, daemon=True)).start()
    thread.join(_TIMEOUT)
