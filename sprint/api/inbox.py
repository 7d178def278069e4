"""The messages that a sprint has for its user."""

from sprint.api.handle import Handle
from sprint.results import Message


def check(handle: Handle, *, mark_read: bool) -> list[Message]:
    """Announce the runs that died or were missed, and return every message."""
    from sprint.loops import watchdog

    watchdog.check(handle._sprint)
    return handle._sprint.repo.state.messages(mark_read=mark_read)


def last_number(handle: Handle) -> int:
    return handle._sprint.repo.state.last_message()


def after(handle: Handle, number: int) -> dict[int, Message]:
    return handle._sprint.repo.state.messages_after(number)
