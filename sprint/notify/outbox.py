"""Send inbox messages as notifications. Each channel tracks separately what it has sent."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from sprint.notify import channels
from sprint.notify.channels import Channel, ChannelError, Note
from sprint.settings.message_kinds import MessageKind
from sprint.store.project import Project
from sprint.store.records import Message
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError
from sprint.system.locks import FileLock
from sprint.system.text import head, one_line, printable

MAX_AGE = timedelta(days=1)

_MAX_AT_ONCE = 20
_MAX_TEXT = 4000
_SECOND_TRY, _LATER_TRIES = 1, 60  # seconds


@contextmanager
def sending(project: Project) -> Iterator[None]:
    """Send new messages from a background thread, so that firings never wait for delivery."""
    is_over = threading.Event()

    def keep_sending() -> None:
        seen, tried, is_last = -1, 0.0, False
        while not is_last:
            is_last = is_over.wait(1)
            with ignoring(
                "sending is tried again, and never fails a firing", MachineError, OSError
            ):
                newest = project.state.last_message()
                if newest != seen or time.monotonic() - tried > _LATER_TRIES:
                    flush(project)
                    seen, tried = newest, time.monotonic()

    (thread := threading.Thread(target=keep_sending)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def flush(project: Project) -> None:
    notify = project.last_settings.notify
    open_channels = channels.configured(notify, project.home)
    if not (open_channels or project.state.notifications.get().undelivered):
        return
    with FileLock(project.directory / "locks" / "outbox"):
        errors = {
            name: _send_pending(project, name, send, notify.kinds)
            for name, send in open_channels.items()
        }
        failing = [name for name, error in errors.items() if error]
        if failing or project.state.notifications.get().undelivered:
            with project.lock(), project.state.transaction():
                for name in set(failing) - set(project.state.notifications.get().undelivered):
                    text = (
                        f"A notification by {name} failed, and will be tried again: {errors[name]}"
                    )
                    project.announce(MessageKind.WARNING, text)
                project.state.notifications.set_failing(failing)


def _send_pending(project: Project, name: str, send: Channel, kinds: tuple[str, ...]) -> str:
    """Send the channel's pending messages, except old or read ones. Returns any error."""
    with project.lock() if project.remote else nullcontext():
        pending = _pending(project, name)  # locked, since a sync may replace one of our messages
    for number, message in [(n, m) for n, m in pending.items() if m.kind in kinds][-_MAX_AT_ONCE:]:
        if error := _try_twice(send, _note(project, message)):
            if name != channels.DESKTOP:
                project.state.notifications.ask_to_resend(name, message.time)
            return error
        project.state.notifications.mark_sent(name, number)
    project.state.notifications.mark_caught_up(name)
    return ""


def _pending(project: Project, name: str) -> dict[int, Message]:
    """Our unsent messages, and those that another clone failed to send and may never retry."""
    notifications, now = project.state.notifications.get(), project.clock()
    sent, dropped = notifications.notified.get(name, 0), notifications.resend.get(name)
    return {
        number: message
        for number, message in project.state.messages_after(0 if dropped else sent).items()
        if (dropped and message.time >= dropped if message.is_copy else number > sent)
        and not message.read
        and now - message.time < MAX_AGE
    }


def _note(project: Project, message: Message) -> Note:
    title = one_line(f"sprint in {project.home.name}: {message.kind}")
    return Note(message.kind, title, head(printable(message.text), _MAX_TEXT))


def _try_twice(send: Channel, note: Note) -> str:
    with ignoring("it is tried once more", ChannelError, OSError):
        send(note)
        return ""
    time.sleep(_SECOND_TRY)
    try:
        send(note)
    except (ChannelError, OSError) as error:
        return str(error)
    return ""
