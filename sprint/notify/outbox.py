"""Send inbox messages as notifications. Each channel tracks separately what it has sent."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from sprint.notify import channels
from sprint.notify.channels import Channel, Note
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import Message
from sprint.store.repository import Repository
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError, SprintError
from sprint.system.locks import FileLock
from sprint.system.text import head, one_line, printable

MAX_AGE = timedelta(days=1)

_MAX_AT_ONCE = 20
_MAX_TEXT = 4000
_SECOND_TRY, _LATER_TRIES = 1, 60  # seconds


@contextmanager
def sending(repo: Repository) -> Iterator[None]:
    """Send new messages from a background thread, so that firings never wait for delivery."""
    is_over = threading.Event()

    def keep_sending() -> None:
        seen, tried, is_last = -1, 0.0, False
        while not is_last:
            is_last = is_over.wait(1)
            with ignoring("it is tried again, and fails no firing", MachineError, OSError):
                newest = repo.state.last_message()
                if newest != seen or time.monotonic() - tried > _LATER_TRIES:
                    flush(repo)
                    seen, tried = newest, time.monotonic()

    (thread := threading.Thread(target=keep_sending)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def flush(repo: Repository) -> None:
    notify = repo.last_settings.notify
    open_channels = channels.configured(notify, repo.home)
    if not (open_channels or repo.state.notifications.get().undelivered):
        return
    with FileLock(repo.directory / "locks" / "outbox"):
        errors = {}
        for name, send in open_channels.items():
            if error := _send_pending(repo, name, send, notify.kinds):
                errors[name] = error
        if errors or repo.state.notifications.get().undelivered:
            _record_failures(repo, errors)


def _record_failures(repo: Repository, errors: dict[str, str]) -> None:
    with repo.lock(), repo.state.transaction():
        for name in errors.keys() - repo.state.notifications.get().undelivered:
            text = f"A notification by {name} failed, and will be tried again: {errors[name]}"
            repo.announce(MessageKind.WARNING, text)
        repo.state.notifications.set_failing([*errors])


def _send_pending(repo: Repository, name: str, send: Channel, kinds: tuple[str, ...]) -> str:
    """Send the channel's pending messages, except old or read ones. Returns any error."""
    with repo.lock() if repo.remote else nullcontext():
        pending = _pending(repo, name)  # locked, since a sync may replace one of our messages
    for number, message in [(n, m) for n, m in pending.items() if m.kind in kinds][-_MAX_AT_ONCE:]:
        title = one_line(f"sprint in {repo.home.name}: {message.kind}")
        note = Note(message.kind, title, head(printable(message.text), _MAX_TEXT))
        if error := _try_twice(send, note):
            if name != channels.DESKTOP:
                repo.state.notifications.ask_to_resend(name, message.time)
            return error
        repo.state.notifications.mark_sent(name, number)
    repo.state.notifications.mark_caught_up(name)
    return ""


def _pending(repo: Repository, name: str) -> dict[int, Message]:
    """Our unsent messages, and those that another clone failed to send and may never retry."""
    notifications, now = repo.state.notifications.get(), repo.clock()
    sent, dropped = notifications.notified.get(name, 0), notifications.resend.get(name)
    return {
        number: message
        for number, message in repo.state.messages_after(0 if dropped else sent).items()
        if (dropped and message.time >= dropped if message.is_copy else number > sent)
        and not message.read
        and now - message.time < MAX_AGE
    }


def _try_twice(send: Channel, note: Note) -> str:
    with ignoring("it is tried once more", SprintError, OSError):
        send(note)
        return ""
    time.sleep(_SECOND_TRY)
    try:
        send(note)
    except (SprintError, OSError) as error:
        return str(error)
    return ""
