"""The user's uncommitted files, which a landing never overwrites."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from sprint.store.records import ItemRecord
from sprint.store.stored_sprint import StoredSprint
from sprint.system.git import SUBMODULE, Git, literal, pairs
from sprint.system.text import one_line
from sprint.workspace.paths import is_plain_folder

_MAX_REMEMBERED = 200
_PATHS_AT_ONCE = 200


def among(checkout: Path, paths: Iterable[str]) -> list[str]:
    """The user's changed, untracked and ignored files that writing these paths would overwrite.

    A path that ends in a slash is a folder that would be deleted.
    """
    git, written = Git(checkout).with_options("--no-optional-locks"), set(paths)
    folders = {str(folder) for path in written for folder in PurePosixPath(path).parents}
    options = ("-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    found = _overlooked_edits(git, written)
    for path in (line[3:] for line in git.fields("status", "--porcelain", *options)):
        if path.endswith("/"):  # an ignored folder, which git does not look into
            inside = (each for each in written if f"{each}/".startswith(path))
            found += [each for each in inside if os.path.lexists(checkout / each)]
        elif path in written | folders or written & set(map(str, PurePosixPath(path).parents)):
            found.append(path)
    for folder in (path for path in written if path.endswith("/")):
        if not any(path.startswith(folder) for path in found) and _holds_uncommitted(git, folder):
            found.append(folder)
    unique = set(found)  # a file taken out of the index is listed as deleted and untracked
    return sorted(path for path in unique if f"{path}/" not in unique)


class Changes(NamedTuple):
    paths: set[str]  # as `among` takes them
    added: set[str]
    replaced_folders: list[str]  # of the checkout; a file or a link takes their place


def changes(git: Git, old: str, new: str) -> Changes:
    entries = pairs(git.fields("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new))
    added = {path for facts, path in entries if facts.endswith("A")}
    new_files = (
        path for facts, path in entries if facts[-1] in "AT" and facts.split()[1] != SUBMODULE
    )
    replaced = [f"{path}/" for path in new_files if is_plain_folder(git.directory / path)]
    return Changes({path for _, path in entries}.union(replaced), added, replaced)


def would_be_lost(git: Git, landing: Changes) -> bool:
    """Whether an uncommitted file is in the way that `git read-tree` would not spare.

    It overwrites ignored files. With a folder, it deletes staged files and whole repositories.
    """
    in_folders = (_holds_uncommitted(git, folder) for folder in landing.replaced_folders)
    return any(in_folders) or _has_ignored_in_the_way(git, landing.added)


def _holds_uncommitted(git: Git, folder: str) -> bool:
    """Whether it has a file or a link that HEAD lacks, as those of a submodule are."""
    if not is_plain_folder(git.directory / folder):
        return False
    committed = set(git.fields("ls-tree", "-r", "-z", "--name-only", "HEAD", "--", literal(folder)))
    present = (path for path in (git.directory / folder).rglob("*") if not is_plain_folder(path))
    return any(str(path.relative_to(git.directory)) not in committed for path in present)


def _has_ignored_in_the_way(git: Git, added: set[str]) -> bool:
    folders = {str(folder) for path in added for folder in PurePosixPath(path).parents}
    places = (*added, *(each for each in folders if not is_plain_folder(git.directory / each)))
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


def describe(checkout: Path, paths: list[str]) -> str:
    names = one_line(", ".join(paths), 200)
    if _overlooked_edits(Git(checkout), set(paths)):
        names += " (`git ls-files -v` shows why `git status` does not list it)"
    if any(path.endswith("/") for path in paths):
        names += " (a file replaces the folder; `git submodule deinit` empties a submodule's)"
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
