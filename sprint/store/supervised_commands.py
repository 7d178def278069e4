"""For a long command that belongs to no firing: if its owner dies, recovery ends it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sprint.store.project import Project
from sprint.system import descendants
from sprint.system.locks import FileLock


@contextmanager
def supervised(project: Project) -> Iterator[tuple[str, Callable[[int], None]]]:
    """Yields the marker for the command's environment, and a function to call with its pid."""
    file = project.directory / "tethers" / descendants.new_marker()
    with project.lock():
        (lock := FileLock(file)).take()
    with lock:
        yield file.name, partial(descendants.note, _child(project, file.name))


def stop_orphans(project: Project) -> None:
    project.assert_locked()
    for file in project.directory.glob("tethers/*"):
        if not (lock := FileLock(file)).take():
            continue  # its owner is alive
        with lock:
            descendants.stop(file.name, descendants.noted(child := _child(project, file.name)))
            child.unlink(missing_ok=True)
            file.unlink()


def _child(project: Project, marker: str) -> Path:
    return project.directory / "supervised" / marker
