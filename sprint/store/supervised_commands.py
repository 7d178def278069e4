"""For a long command that belongs to no firing: if its owner dies, recovery ends it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from sprint.store.project import Project
from sprint.system import descendants


@contextmanager
def tethered(project: Project) -> Iterator[str]:
    """Yields the marker for the command's environment."""
    file = project.directory / "tethers" / descendants.new_marker()
    with project.lock():
        held = FileLock(file).acquire()
    with held:
        yield file.name


def end_strays(project: Project) -> None:
    """Needs the project's lock."""
    for file in project.directory.glob("tethers/*"):
        with suppress(Timeout), FileLock(file, blocking=False):
            descendants.stop(file.name)
            file.unlink()
