"""Pings in the healthchecks.io convention: `/start`, then the URL itself or `/fail`."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from sprint.planning.readiness import is_disabled
from sprint.settings import config
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import SettingsError
from sprint.system.git import git_dir_of

_TIMEOUT = 10


@contextmanager
def pinging(sprint: StoredSprint, *, by_hand: bool = False) -> Iterator[None]:
    """Ping before and after a scheduled run.

    `/fail` means that the run raised an error or could not reach its remote. A failed item does not
    count.
    """
    with ignoring("the last valid settings say where to report the failure", SettingsError):
        if not _has_same_settings(sprint.repo):
            sprint.settings(sprint.branch())
    url = "" if is_disabled() else sprint.repo.last_settings.notify.heartbeat
    is_first = bool(url) and (by_hand or _is_first_this_minute(sprint.repo, "run"))
    has_failed = False
    _ping(url if is_first else "", "/start")
    try:
        yield
    except Exception:
        has_failed = True
        raise
    finally:
        if url and (has_failed or sprint.repo.state.remote.get().unreachable):
            _ping(url if by_hand or _is_first_this_minute(sprint.repo, "failure") else "", "/fail")
        elif is_first:
            _ping(url, "")


def _has_same_settings(repo: Repository) -> bool:
    """Whether the branch is checked out here, with the settings that were last read."""
    setup, root = repo.state.setup.get(), repo.root
    with ignoring("git has the answer", OSError):
        is_here = (git_dir_of(root) / "HEAD").read_bytes() == os.fsencode(f"ref: {setup.ref}\n")
        return is_here and (root / config.FILE_NAME).read_bytes() == setup.settings
    return False


def _is_first_this_minute(repo: Repository, event: str) -> bool:
    """The service drops pings above five a minute, and many loops may fire in the same one."""
    file, minute = repo.directory / f"last-pinged-{event}", f"{repo.clock():%F %H:%M%z}"
    with ignoring("a ping too many is better than none", OSError), repo.lock():
        if file.exists() and file.read_text() == minute:
            return False
        file.write_text(minute)
    return True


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
