"""For a long command that belongs to no firing: if its owner dies, recovery ends it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sprint.store.repository import Repository
from sprint.system import descendants
from sprint.system.locks import FileLock


@contextmanager
def supervised(repo: Repository) -> Iterator[tuple[str, Callable[[int], None]]]:
    """Yields the marker for the command's environment, and a function to call with its pid."""
    file = repo.directory / "tethers" / descendants.new_marker()
    with repo.lock():
        (lock := FileLock(file)).take()
    with lock:
        yield file.name, partial(descendants.note, _child(repo, file.name))


def stop_orphans(repo: Repository) -> None:
    repo.assert_locked()
    for file in repo.directory.glob("tethers/*"):
        if not (lock := FileLock(file)).take():
            continue  # its owner is alive
        with lock:
            descendants.stop(file.name, descendants.noted(child := _child(repo, file.name)))
            child.unlink(missing_ok=True)
            file.unlink()


def _child(repo: Repository, marker: str) -> Path:
    return repo.directory / "supervised" / marker
