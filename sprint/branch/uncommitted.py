"""The user's uncommitted files, which a landing never overwrites."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from sprint.store.records import ItemRecord
from sprint.store.stored_sprint import StoredSprint
from sprint.system.git import SUBMODULE, Git, pairs
from sprint.system.text import one_line
from sprint.workspace.paths import is_among

_MAX_REMEMBERED = 200
_PATHS_AT_ONCE = 200


def among(checkout: Path, paths: Iterable[str]) -> list[str]:
    """The user's changed, untracked and ignored files that writing these paths would overwrite.

    A path that ends in a slash is a submodule whose folder would be deleted.
    """
    git, written = Git(checkout).with_options("--no-optional-locks"), set(paths)
    folders = {str(folder) for path in written for folder in PurePosixPath(path).parents}
    options = ("-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    found = _overlooked_edits(git, written)
    found += [path for path in written if path.endswith("/") and _holds_work(checkout / path)]
    for path in (line[3:] for line in git.fields("status", "--porcelain", *options)):
        if path.endswith("/"):  # an ignored folder, which git does not look into
            inside = (each for each in written if f"{each}/".startswith(path))
            found += [each for each in inside if os.path.lexists(checkout / each)]
        elif path in written | folders or written & set(map(str, PurePosixPath(path).parents)):
            found.append(path)
    unique = set(found)  # a file taken out of the index is listed as deleted and untracked
    return sorted(path for path in unique if f"{path}/" not in unique)


class Changes(NamedTuple):
    paths: set[str]  # as `among` takes them
    added: set[str]
    replaced_submodules: list[str]  # a file or a link takes their place


def changes(git: Git, old: str, new: str) -> Changes:
    entries = pairs(git.fields("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new))
    added = {path for facts, path in entries if facts.endswith("A")}
    replaced = [
        f"{path}/"
        for facts, path in entries
        if facts.startswith(f":{SUBMODULE}") and (facts.endswith("T") or is_among(path, added))
    ]
    return Changes({path for _, path in entries}.union(replaced), added, replaced)


def would_be_lost(git: Git, landing: Changes) -> bool:
    """`git read-tree` spares every uncommitted file, unless it is ignored or in a submodule."""
    folders = (git.directory / path for path in landing.replaced_submodules)
    return any(map(_holds_work, folders)) or _has_ignored_in_the_way(git, landing.added)


def _holds_work(submodule: Path) -> bool:
    """Whether its folder has anything that the git directory of the project could not restore."""
    if not _is_folder(submodule):
        return False
    if not (submodule / ".git").is_file():  # it is not checked out, or its history is in there
        return any(submodule.iterdir())
    options = ("--porcelain", "--ignored", "--untracked-files=normal", "--ignore-submodules=none")
    reply = Git(submodule).with_options("--no-optional-locks").run("status", *options)
    return bool(reply.status or reply.data)


def _has_ignored_in_the_way(git: Git, added: set[str]) -> bool:
    folders = {str(folder) for path in added for folder in PurePosixPath(path).parents}
    places = (*added, *(each for each in folders if not _is_folder(git.directory / each)))
    # The disk may take two spellings for one name.
    taken = [f":(literal,icase){each}" for each in places if os.path.lexists(git.directory / each)]
    ignored = ("ls-files", "--others", "--ignored", "--exclude-standard", "--")
    starts = range(0, len(taken), _PATHS_AT_ONCE)
    return any(git(*ignored, *taken[start : start + _PATHS_AT_ONCE]) for start in starts)


def _overlooked_edits(git: Git, paths: set[str]) -> list[str]:
    """The edited files that `git status` leaves out, for skip-worktree or assume-unchanged."""
    found = []
    for entry in git.fields("ls-files", "-z", "-v", "--stage"):
        facts, _, path = entry.partition("\t")
        tag, _, blob, _ = facts.split()
        is_overlooked = tag == "S" or tag.islower()
        if is_overlooked and path in paths and _blob_on_disk(git, path) not in ("", blob):
            found.append(path)
    return found


def _blob_on_disk(git: Git, path: str) -> str:
    """What git would call the file or link. Empty if it is missing."""
    if (file := git.directory / path).is_symlink():
        return git("hash-object", "--stdin", stdin=os.fsencode(file.readlink()))
    return git.run("hash-object", "--", path).text


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def describe(checkout: Path, paths: list[str]) -> str:
    names = one_line(", ".join(paths), 200)
    if _overlooked_edits(Git(checkout), set(paths)):
        names += " (`git ls-files -v` shows why `git status` does not list it)"
    advice = "commit, revert or move it, and the verified work lands"
    return f"your uncommitted {names} in {checkout}; {advice}"


def encode(paths: Iterable[str]) -> str:
    """For `ItemRecord.in_the_way`. JSON cannot hold a name that is not UTF-8."""
    return " ".join(quote(os.fsencode(path)) for path in [*paths][:_MAX_REMEMBERED])


def still_in_the_way(sprint: StoredSprint, item_record: ItemRecord) -> str:
    """A description of the files that the task's finished work waits for, if there are any."""
    if not (item_record.in_the_way and (checkout := sprint.branch().checkout)):
        return ""
    names = (unquote(name, errors="surrogateescape") for name in item_record.in_the_way.split())
    return describe(checkout, found) if (found := among(checkout, names)) else ""
