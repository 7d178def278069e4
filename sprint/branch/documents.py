"""Finding and reading the backlog's files: one file, or each plan of a folder."""

import io
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sprint.backlog.model import MAX_BYTES, MAX_FILES
from sprint.store.repository import Repository
from sprint.store.stored_sprint import Branch
from sprint.system.errors import BacklogError
from sprint.system.files import expand_home
from sprint.system.git import Git, literal

_FOLDER = "040000"  # as a mode in a tree


class MissingBacklog(BacklogError):
    pass


class TreeEntry(NamedTuple):
    mode: str
    blob: str


class Document(Struct, frozen=True):
    """One file of the backlog."""

    name: str  # as the settings spell it
    path: str  # in the repository; empty if it is never committed
    file: Path | None  # on disk; None if it is read from the branch's tip
    data: bytes = b""


def read(repo: Repository, branch: Branch, setting: str) -> tuple[list[Document], bool]:
    """The files in their order, and whether the backlog is a folder."""
    names = _plans_in(repo, branch, setting)
    found = locate(repo, branch, [setting] if names is None else names)
    committed = _committed(repo, branch, [each.path for each in found if not each.file])
    documents, size = [], 0
    for each in found:
        data = read_bytes(each.file) if each.file else next(committed)
        documents.append(Document(each.name, each.path, each.file, data))
        if (size := size + len(data)) > MAX_BYTES and names:
            raise BacklogError(f"{setting}: its plans pass 5 MB; move finished ones to a subfolder")
    return documents, names is not None


def plan_names(folder: str, names: Iterable[str]) -> list[str]:
    """The Markdown files among these, with 2 before 10."""

    def numerically(name: str) -> list[str]:
        return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    plans = [name for name in names if _is_plan(name)]
    if len(plans) > MAX_FILES:
        raise BacklogError(f"{folder}: over {MAX_FILES:,} plans; move finished ones to a subfolder")
    return [posixpath.join(folder, name) for name in sorted(plans, key=numerically)]


def read_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        advice = "restore it, or run `sprint init FILE`"
        raise MissingBacklog(f"{file}: the backlog is missing; {advice}") from None
    except OSError as error:
        advice = "the backlog must be a readable file"
        raise BacklogError(f"{file}: {error.strerror}; {advice}") from None


def entry_at(root: Path, commit: str, path: str) -> TreeEntry | None:
    """The regular file at this path in a commit, if there is one."""
    entry = _entry(root, commit, path)
    return entry if entry and entry.mode.startswith("100") else None


def deleted_plans(repo: Repository, branch: Branch, setting: str) -> list[str]:
    """The paths of the folder's committed plans that the user has deleted or moved."""
    top = branch.checkout
    folder = top and _relative((top / expand_home(setting)).resolve(), top)
    if not (top and folder):
        return []
    entries = _entries(repo.root, branch.tip, folder)
    files = (name for name, entry in entries.items() if entry.mode.startswith("100"))
    plans = (f"{folder}/{name}" for name in files if _is_plan(name))
    missing = [path for path in plans if not os.path.lexists(top / path)]
    if not missing:
        return []
    tagged = set(Git(top).fields("ls-files", "-z", "-t", "--", literal(folder)))
    return [path for path in missing if f"S {path}" not in tagged]  # S: a sparse checkout lacks it


def locate(repo: Repository, branch: Branch, names: list[str]) -> list[Document]:
    """Where these files are, without their content. One that git ignores is never committed."""
    found = [_locate(repo, branch, name) for name in names]
    paths = (each.path for each in found if each.path)
    new = [path for path in paths if not entry_at(repo.root, branch.tip, path)]
    if not (new and branch.checkout):
        return found
    ignored = _ignored(Git(branch.checkout), new)
    return [replace(each, path="") if each.path in ignored else each for each in found]


def _is_plan(name: str) -> bool:
    return name.endswith(".md") and not name.startswith(".")


def _ignored(git: Git, paths: list[str]) -> set[str]:
    """Those of the paths that git would not add, being ignored or in a submodule."""
    listing = os.fsencode("".join(f"./{path}\0" for path in paths))
    reply = git.run("check-ignore", "-z", "--stdin", stdin=listing)
    if reply.status > 1:
        return set(paths)
    return {path.removeprefix("./") for path in reply.text.split("\0")}


def _locate(repo: Repository, branch: Branch, name: str) -> Document:
    top = branch.checkout or repo.home
    named = Path(os.path.normpath(top / expand_home(name)))
    real = named.resolve()
    for candidate in (real,) if branch.checkout else (named, real):
        path = _relative(candidate, top)
        if path and entry_at(repo.root, branch.tip, path):
            return Document(name, path, real if branch.checkout else None)
    if branch.remote:
        raise MissingBacklog(f"{name} is not on {branch.label}; commit it and push")
    path = _relative(real, top)
    if not path or real != named:
        return Document(name, "", real)
    if branch.checkout:
        return Document(name, path, real)
    if Git(top)("ls-files", "--", literal(path)):
        raise BacklogError(
            f"{name} is not on the sprint's branch {branch.name!r}; commit it there, "
            "or choose another with `sprint init --branch NAME`"
        )
    return Document(name, "", real)


def _plans_in(repo: Repository, branch: Branch, setting: str) -> list[str] | None:
    """None if the backlog is no folder."""
    top = branch.checkout or repo.home
    place = Path(os.path.normpath(top / expand_home(setting)))
    path = "" if branch.checkout else _relative(place, top)
    if path and (entry := _entry(repo.root, branch.tip, path)):
        if entry.mode == _FOLDER:
            return plan_names(setting, _entries(repo.root, branch.tip, path))
        if entry.mode.startswith("100"):
            return None
    if not place.is_dir():
        return None
    return plan_names(setting, (each.name for each in place.iterdir() if each.is_file()))


def _entry(root: Path, commit: str, path: str) -> TreeEntry | None:
    folder, name = posixpath.split(path)
    return _entries(root, commit, folder).get(name)


@lru_cache(maxsize=16)
def _entries(root: Path, commit: str, folder: str) -> dict[str, TreeEntry]:
    only = [literal(f"{folder}/")] if folder else []
    rows = (row.partition("\t") for row in Git(root).fields("ls-tree", "-z", commit, "--", *only))
    return {posixpath.basename(path): TreeEntry(*facts.split()[::2]) for facts, _, path in rows}


def _committed(repo: Repository, branch: Branch, paths: list[str]) -> Iterator[bytes]:
    """The content of each file at the tip, from one git command."""
    entries = (entry_at(repo.root, branch.tip, path) for path in paths)
    blobs = "".join(f"{entry.blob}\n" for entry in entries if entry).encode()
    stream = io.BytesIO(repo.git.check("cat-file", "--batch=%(objectsize)", stdin=blobs).data)
    while size := stream.readline():
        yield stream.read(int(size) + 1)[:-1]


def _relative(file: Path, top: Path) -> str:
    return file.relative_to(top).as_posix() if file.is_relative_to(top) and file != top else ""
