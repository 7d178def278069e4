"""Where sprint's own files live, and writes that a crash cannot leave half done."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from sprint.system.debug import ignoring
from sprint.system.errors import SprintError

_MIN_FREE_BYTES = 20_000_000


def bundled(folder: str) -> Path:
    """A data folder: inside the package in a wheel, beside it in an editable install."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def expand_home(path: str | Path) -> Path:
    """The path with a leading `~` or `~user` replaced by that home folder."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        name = str(path).removeprefix("~")
        raise SprintError(
            f"{path}: there is no user {name.partition('/')[0]!r}; "
            f"for a place in your home folder, write ~/{name}"
        ) from None


def user_state() -> Path:
    import platformdirs

    return platformdirs.user_state_path("sprint").resolve()


def workspace_roots() -> list[Path]:
    """The folder for new workspaces, and then any that earlier ones may be in.

    Many builds fail in a path with a space, which the state directory has on macOS.
    """
    usual = user_state() / "worktrees"
    plain = (Path.home() / ".local/state/sprint/worktrees").resolve()
    return [plain, usual] if " " in str(usual) and " " not in str(plain) else [usual]


def as_stream(data: bytes) -> IO[bytes]:
    """Input for a child. Unlike a pipe it cannot block us, however long it is."""
    stream = tempfile.TemporaryFile()  # noqa: SIM115
    stream.write(data)
    stream.seek(0)
    return stream


def write_atomically(path: Path, data: bytes) -> None:
    _write_beside(path, data).replace(path)


def rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    """Change a file that its owner may be saving too; a save in between starts the change over."""
    path = path.resolve()
    while (after := change(before := path.read_bytes())) != before:
        draft = _write_beside(path, after)
        shutil.copymode(path, draft)
        if path.read_bytes() == before:
            draft.replace(path)
            return
        draft.unlink()


def _write_beside(path: Path, data: bytes) -> Path:
    # Writers hold a lock, so the name can be fixed, and the next write takes a dead one's draft.
    draft = path.with_name(f".{path.name}.sprint-draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    return draft


def lack_of_space(place: Path) -> str:
    """What to tell the user, if the disk that holds this place is full."""
    folder = next(path for path in (place, *place.parents) if path.is_dir())
    is_full = shutil.disk_usage(folder).free < _MIN_FREE_BYTES
    return f"the disk that holds {folder} is full; free some space" if is_full else ""


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        unlock(path)
        shutil.rmtree(path)


def unlock(top: Path) -> None:
    """Let the owner read and change all in a folder. Go's module cache, for one, is read-only."""
    top.chmod(top.stat().st_mode | 0o700)
    for folder, subfolders, names in os.walk(top):
        for path in (Path(folder, name) for name in (*subfolders, *names)):
            with ignoring("it belongs to someone else", PermissionError):
                mode = path.lstat().st_mode
                needed = 0o700 if stat.S_ISDIR(mode) else 0o400
                if not stat.S_ISLNK(mode) and mode & needed != needed:
                    path.chmod(mode | needed)
