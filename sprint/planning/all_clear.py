"""ALL CLEAR: the end of a sprint, once no item is left to do."""

from pathlib import Path

from sprint.backlog.model import Backlog, ItemState
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import Message
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files
from sprint.system.text import count


def headline(backlog: Backlog) -> str:
    done, skipped = (len(backlog.in_state(s)) for s in (ItemState.DONE, ItemState.SKIPPED))
    return f"ALL CLEAR: {count(done, 'item')} done, {skipped} skipped"


def declare(sprint: StoredSprint, text: str) -> None:
    """Announce it once, write its file and end the backlog's schedule. Safe to repeat."""
    state = sprint.state
    with state.transaction():
        if not state.progress.get().all_clear:
            state.progress.declare_all_clear()
            sprint.repo.state.notifications.forget_announced()
            number = state.progress.get().sprint
            message = Message(MessageKind.ALL_CLEAR, text, sprint.clock(), number, is_shared=True)
            sprint.repo.state.post(message)
    if not _file(sprint.repo).exists():
        stamp = sprint.clock().isoformat(timespec="seconds")
        files.write_atomically(_file(sprint.repo), f"{text} ({stamp})\n".encode())
    if state.progress.get().schedule:
        state.progress.stop_schedule()


def withdraw(sprint: StoredSprint) -> None:
    """The backlog has work. If the last sprint had ended, the next one begins."""
    _file(sprint.repo).unlink(missing_ok=True)
    if sprint.state.progress.get().all_clear:
        sprint.state.progress.begin_next_sprint(sprint.repo.state.usage.next_firing_id())


def _file(repo: Repository) -> Path:
    return repo.directory / "ALL_CLEAR"
