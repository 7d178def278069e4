"""Sending the inbox's messages to the desktop, a command and Apprise URLs.

Each channel tracks separately what it has sent.
"""

import html
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sprint.settings import user_config
from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import Notify
from sprint.store.records import Message
from sprint.store.repository import Repository
from sprint.system import process
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError, SettingsError, SprintError, needing_extra
from sprint.system.locks import FileLock
from sprint.system.text import digest, head, one_line, printable

MAX_AGE = timedelta(days=1)
DESKTOP = "desktop"
SECOND_TRY = 1  # seconds after a failure

_MAX_AT_ONCE = 20
_MAX_TEXT = 4000
_LATER_TRIES = 60  # seconds
_TIMEOUT = 20
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


class _Note(NamedTuple):
    kind: str
    title: str
    text: str


_Channel = Callable[[_Note], None]  # raises SprintError or OSError


@contextmanager
def sending(repo: Repository, second_try: float) -> Iterator[None]:
    """Send new messages from a background thread, so that firings never wait for delivery."""
    is_over = threading.Event()

    def keep_sending() -> None:
        seen, tried, is_last = -1, 0.0, False
        while not is_last:
            is_last = is_over.wait(1)
            with ignoring("it is tried again, and fails no firing", MachineError, OSError):
                newest = repo.state.last_message()
                if newest != seen or time.monotonic() - tried > _LATER_TRIES:
                    flush(repo, second_try)
                    seen, tried = newest, time.monotonic()

    (thread := threading.Thread(target=keep_sending)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def flush(repo: Repository, second_try: float) -> None:
    notify = _settings(repo)
    channels = _channels(notify, repo.home)
    if not (channels or repo.state.notifications.get().undelivered):
        return
    with FileLock(repo.directory / "locks" / "outbox"):
        errors = {}
        for name, send in channels.items():
            if error := _send_pending(repo, name, notify, partial(_try_twice, send, second_try)):
                errors[name] = error
        if errors or repo.state.notifications.get().undelivered:
            _record_failures(repo, errors)


def _settings(repo: Repository) -> Notify:
    with ignoring("the firing reports the mistake, by the project's own channels", SettingsError):
        return user_config.notify_for(repo.state.setup.get().settings)
    return repo.last_settings.notify


def _record_failures(repo: Repository, errors: dict[str, str]) -> None:
    with repo.lock(), repo.state.transaction():
        for name in errors.keys() - repo.state.notifications.get().undelivered:
            text = f"A notification by {name} failed, and will be tried again: {errors[name]}"
            repo.announce(MessageKind.WARNING, text)
        repo.state.notifications.set_failing([*errors])


def _send_pending(repo: Repository, name: str, notify: Notify, send: Callable[[_Note], str]) -> str:
    """Send the channel's pending messages, except old or read ones. Returns any error."""
    with repo.lock() if repo.remote else nullcontext():
        pending = _pending(repo, name, notify)  # locked, since a sync may replace a message
    for number, message in [*pending.items()][-_MAX_AT_ONCE:]:
        title = one_line(f"sprint in {repo.home.name}: {message.kind}")
        note = _Note(message.kind, title, head(printable(message.text), _MAX_TEXT))
        if error := send(note):
            if name != DESKTOP:
                repo.state.notifications.ask_to_resend(name, message.time)
            return error
        repo.state.notifications.mark_sent(name, number)
    repo.state.notifications.mark_caught_up(name)
    return ""


def _pending(repo: Repository, name: str, notify: Notify) -> dict[int, Message]:
    """Our unsent messages, and those that another clone failed to send and may never retry."""
    notifications, now = repo.state.notifications.get(), repo.clock()
    sent, dropped = notifications.notified.get(name, 0), notifications.resend.get(name)
    return {
        number: message
        for number, message in repo.state.messages_after(0 if dropped else sent).items()
        if (dropped and message.time >= dropped if message.is_copy else number > sent)
        and message.kind in notify.kinds
        and not message.read
        and now - message.time < MAX_AGE
    }


def _try_twice(send: _Channel, pause: float, note: _Note) -> str:
    with ignoring("it is tried once more", SprintError, OSError):
        send(note)
        return ""
    time.sleep(pause)
    try:
        send(note)
    except (SprintError, OSError) as error:
        return str(error)
    return ""


def _channels(notify: Notify, checkout: Path) -> dict[str, _Channel]:
    """The configured channels, each under a stable name that reveals no secret."""
    found: dict[str, _Channel] = {}
    if notify.desktop and _has_desktop():
        found[DESKTOP] = _to_desktop
    if notify.command:
        found["notify.command"] = partial(_to_command, notify.command, checkout)
    for url in notify.urls:
        found[f"notify.urls ({digest(url)[:4]})"] = partial(_to_url, url)
    if notify.url_command:
        found["notify.url_command"] = partial(_to_fetched_url, notify.url_command, checkout)
    return found


def _session_bus() -> str:
    """The D-Bus session address. Cron does not set it, so fall back on the usual socket."""
    usual = Path(f"/run/user/{os.getuid()}/bus")
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or f"unix:path={usual}" * usual.exists()


def _has_desktop() -> bool:
    return bool(shutil.which("osascript") or (shutil.which("notify-send") and _session_bus()))


def _to_desktop(note: _Note) -> None:
    text = one_line(note.text, 300)
    if shutil.which("osascript"):
        _run(["osascript", "-e", _APPLESCRIPT, note.title, text], Path("/"))
    else:  # it reads markup and backslashes in the body
        body = html.escape(text, quote=False).replace("\\", "\\\\")
        argv = ["notify-send", "--app-name=sprint", "--", note.title, body]
        _run(argv, Path("/"), DBUS_SESSION_BUS_ADDRESS=_session_bus())


def _to_command(line: str, checkout: Path, note: _Note) -> None:
    stdin = f"{note.text}\n".encode()
    _run(process.shell(line), checkout, stdin, SPRINT_KIND=note.kind, SPRINT_TITLE=note.title)


def _to_fetched_url(line: str, checkout: Path, note: _Note) -> None:
    _to_url(_run(process.shell(line), checkout).strip(), note)


def _to_url(url: str, note: _Note) -> None:
    with needing_extra("notify"):
        import apprise
    service = apprise.Apprise()
    if not service.add(url):
        raise MachineError("Apprise does not know that URL")
    if not service.notify(note.text, note.title, body_format="text", timeout=_TIMEOUT):
        raise MachineError("the service did not accept it")


def _run(argv: list[str], directory: Path, stdin: bytes = b"", **env: str) -> str:
    command = process.Command(argv, directory, {**os.environ, **env}, stdin)
    ending, output, error = process.capture(command, _TIMEOUT)
    if not ending.ok:
        raise MachineError(f"it {ending}{error and ': '}{one_line(error, 200)}")
    return output
