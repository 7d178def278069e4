"""Reading and writing in a folder where any path may be a link that an agent made."""

import os
from collections.abc import Container
from pathlib import Path

from sprint.system import files


def is_inside(top: Path, path: str) -> bool:
    """Whether something is at this path, with no link among the folders that lead to it."""
    file = top / path
    return os.path.lexists(file) and os.path.realpath(file.parent) == str(file.parent)


def is_among(path: str, names: Container[str]) -> bool:
    """Whether the path, or a folder that leads to it, is one of these."""
    while path and path not in names:
        path = path.rpartition("/")[0]
    return bool(path)


def is_plain_file(top: Path, path: str) -> bool:
    return is_inside(top, path) and not (top / path).is_symlink() and (top / path).is_file()


def is_plain_folder(folder: Path) -> bool:
    return not folder.is_symlink() and folder.is_dir()


def read(top: Path, path: str, limit: int) -> bytes:
    """The start of a plain file. Anything else reads as empty."""
    if not is_plain_file(top, path):
        return b""
    with (top / path).open("rb") as file:
        return file.read(limit)


def make_room(top: Path, path: str) -> Path:
    """Clear a place for a new file, and make real folders lead to it."""
    for parent in reversed(Path(path).parents[:-1]):
        if not is_plain_folder(top / parent):
            files.remove(top / parent)
            (top / parent).mkdir()
    files.remove(top / path)
    return top / path


def write(top: Path, path: str, data: bytes) -> None:
    make_room(top, path).write_bytes(data)


def remove(top: Path, path: str) -> None:
    if is_inside(top, path):
        files.remove(top / path)


def leads_outside(top: Path, path: str) -> bool:
    """Whether this is a link that would mean something else in another clone."""
    link = top / path
    if not (is_inside(top, path) and link.is_symlink()):
        return False
    as_written = Path(os.path.normpath(Path(path).parent / link.readlink()))
    if as_written.is_absolute() or as_written.parts[:1] in (("..",), (".git",)):
        return True
    return not Path(os.path.realpath(link)).is_relative_to(top)
