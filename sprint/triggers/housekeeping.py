"""Background work for any command that fires: notifications and agents' job requests."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from sprint.firing.context import Controls
from sprint.notify import outbox
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import FiringRecord
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError


@contextmanager
def housekeeping(
    sprint: StoredSprint, controls: Controls, second_try: float = outbox.SECOND_TRY
) -> Iterator[Controls]:
    """Yields the controls to fire with. A failed notification is repeated after `second_try`."""

    def on_end(record: FiringRecord) -> None:
        controls.on_end(record)
        if sprint.repo.state.scheduling.get().requests:
            _sync_loops(sprint)

    before = sprint.repo.state.notifications.get()
    with outbox.sending(sprint.repo, second_try):
        yield replace(controls, on_end=on_end)
    after = sprint.repo.state.notifications.get()
    if (after.undelivered, after.resend) != (before.undelivered, before.resend):
        _sync_loops(sprint)  # after ALL CLEAR, only the sweep is left to send a message again


@contextmanager
def errors_to_inbox(repo: Repository, about: str = "") -> Iterator[None]:
    """Nobody reads what a scheduled firing prints, so each of its errors is announced once."""
    try:
        yield
    except Exception as error:
        text = str(error) if isinstance(error, SprintError | OSError) else f"a bug: {error!r}"
        repo.announce_change(MessageKind.ERROR, text, about)
        raise


@contextmanager
def errors_only_to_inbox(repo: Repository, about: str = "") -> Iterator[None]:
    """For a process that must go on. Any expected error is announced, and ends only the block."""
    with ignoring("it is in the inbox", SprintError, OSError), errors_to_inbox(repo, about):
        yield


def _sync_loops(sprint: StoredSprint) -> None:
    from sprint.triggers import loop_sync  # most firings never need the loops

    with errors_only_to_inbox(sprint.repo):
        loop_sync.sync(sprint)
