"""For a long command that belongs to no firing: if its owner dies, recovery ends it."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from sprint.store.project import Project
from sprint.system import descendants
from sprint.system.debug import ignoring


@contextmanager
def supervised(project: Project) -> Iterator[str]:
    """Yields the marker for the command's environment."""
    file = project.directory / "tethers" / descendants.new_marker()
    with project.lock():
        held = FileLock(file).acquire()
    with held:
        yield file.name


def stop_orphans(project: Project) -> None:
    """Needs the project's lock."""
    for file in project.directory.glob("tethers/*"):
        with ignoring("its owner is alive", Timeout), FileLock(file, blocking=False):
            descendants.stop(file.name)
            file.unlink()
