"""ALL CLEAR: the end of a sprint, once no item is left to do."""

from pathlib import Path

from sprint.backlog.model import Backlog, ItemState
from sprint.settings.message_kinds import MessageKind
from sprint.store.project import Project
from sprint.system import files
from sprint.system.text import count


def headline(backlog: Backlog) -> str:
    done, skipped = (len(backlog.in_state(s)) for s in (ItemState.DONE, ItemState.SKIPPED))
    return f"ALL CLEAR: {count(done, 'item')} done, {skipped} skipped"


def declare(project: Project, text: str) -> None:
    """Announce it once, write its file and end the backlog's schedule. Safe to repeat."""
    state = project.state
    with state.transaction():
        if not state.progress.get().all_clear:
            state.progress.declare_all_clear()
            state.notifications.forget_announced()
            project.announce(MessageKind.ALL_CLEAR, text)
    if not _file(project).exists():
        stamp = project.clock().isoformat(timespec="seconds")
        files.write_atomically(_file(project), f"{text} ({stamp})\n".encode())
    if state.scheduling.get().schedule:
        state.scheduling.stop()


def withdraw(project: Project) -> None:
    """The backlog has work. If the last sprint had ended, the next one begins."""
    _file(project).unlink(missing_ok=True)
    if project.state.progress.get().all_clear:
        project.state.progress.begin_next_sprint()


def _file(project: Project) -> Path:
    return project.directory / "ALL_CLEAR"
