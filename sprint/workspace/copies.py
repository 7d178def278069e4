"""Bringing untracked files from the user's checkout into a workspace. None of them ever lands."""

import glob
import os
import posixpath
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sprint.backlog.model import is_plan
from sprint.system.files import expand_home
from sprint.system.git import Git, literal
from sprint.system.text import digest
from sprint.workspace import git_config, paths
from sprint.workspace.workspace import Workspace

_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_SHORTEST_PRIVATE = 16  # bytes; a shorter file may be equal to another by chance


def matching(checkout: Path, pattern: str) -> list[str]:
    """The untracked files that a pattern of `copy` names. Linked folders are followed."""
    others = ("ls-files", "-z", "--others", "--", pattern, f":(glob){pattern}")
    names = Git(checkout).fields(*others) or _behind_links(checkout, pattern)
    return [file for name in names for file in _files_at(checkout, name)]


def warning_for(checkout: Path, pattern: str) -> str:
    """Empty unless the pattern matches no file at all."""
    if Git(checkout)("ls-files", "--", pattern, f":(glob){pattern}") or matching(checkout, pattern):
        return ""
    return f"`copy` has {pattern!r}, which matches nothing in {checkout}; correct or remove it"


def always_wanted(workspace: Workspace, checkout: Path) -> list[str]:
    """Ignored instructions for agents, and ignored hooks, which git would otherwise skip."""
    patterns = (f":(glob)**/{name}" for name in _INSTRUCTIONS)
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = Git(checkout).fields(*ignored, "--", *patterns)
    names = [".claude/CLAUDE.md" if name == ".claude/" else name for name in listed]
    found = [n for n in names if Path(n).name in _INSTRUCTIONS and (checkout / n).is_file()]
    hooks = expand_home(git_config.value_of(workspace.user_config, "core.hookspath"))
    if hooks.parts and not hooks.is_absolute() and not {"..", ".git"} & set(hooks.parts):
        untracked = Git(checkout).fields("ls-files", "-z", "--others", "--", literal(str(hooks)))
        found += [file for name in untracked for file in _files_at(checkout, name)]
    return found


def bring(workspace: Workspace, checkout: Path, names: Iterable[str]) -> list[str]:
    """Copy those of the files that the workspace lacks or has in another form, and return them.

    A file that the sprint's branch tracks stays as it is, and so do a tracked link and a copy
    that `setup` has changed.
    """
    top, wanted = workspace.path, list(dict.fromkeys(names))
    tracked = set(workspace.git.fields("ls-files", "-z")) if wanted else set()
    originals = {name: _original(checkout, name) for name in wanted}
    wanted = [name for name in wanted if originals[name] and not paths.is_among(name, tracked)]
    for name in set(workspace.memo.copied) - set(wanted) - tracked:
        paths.remove(top, name)
    workspace.memo.copied = wanted
    folders = {posixpath.dirname(name) for name in wanted}
    linked = {each for each in folders if (top / each).resolve() != top / each}
    stale = [
        name
        for name in set(wanted).difference(workspace.memo.made)
        if posixpath.dirname(name) in linked or _copy(top, name) != originals[name]
    ]
    for name in stale:
        shutil.copy2(checkout / name, paths.make_room(top, name))
    return stale


def stamp(workspace: Workspace, checkout: Path) -> str:
    """A digest that changes when one of the originals does."""
    return digest(*((name, _original(checkout, name)) for name in workspace.memo.copied))


def edited(workspace: Workspace) -> list[str]:
    """The copies that have been written since their originals were, unless by `setup`."""
    home, top = workspace.repo.home, workspace.path
    return [
        name
        for name in sorted(set(workspace.memo.copied).difference(workspace.memo.made))
        if (original := _original(home, name))
        and (copy := _copy(top, name))
        and copy.modified > original.modified
        and not is_plan(name, workspace.memo.backlog)
    ]


def replace_linked_backlog(workspace: Workspace, backlog: str, data: bytes) -> None:
    """Through a link, an agent could tick the real backlog. So it gets a plain copy."""
    path = Path(os.path.normpath(backlog))
    if path.is_absolute() or ".." in path.parts:
        return
    for part in (*reversed(path.parents[:-1]), path):
        if paths.leads_outside(workspace.path, str(part)):
            workspace.memo.copied.append(str(part))
            paths.write(workspace.path, str(path), data)
            return


def private_originals(workspace: Workspace) -> dict[int, list[str]]:
    """The copied files that must not land under another name either, by their size."""
    found: dict[int, list[str]] = {}
    home = workspace.repo.home
    for name in workspace.memo.copied:
        facts = _original(home, name)
        if facts and stat.S_ISREG(facts.mode) and facts.size >= _SHORTEST_PRIVATE:
            found.setdefault(facts.size, []).append(name)
    return found


class _Facts(NamedTuple):
    mode: int
    size: int
    modified: int


def _original(checkout: Path, name: str) -> _Facts | None:
    return _facts(os.stat, f"{checkout}/{name}")


def _copy(top: Path, name: str) -> _Facts | None:
    return _facts(os.lstat, f"{top}/{name}")


def _facts(look: Callable[[str], os.stat_result], path: str) -> _Facts | None:
    try:
        info = look(path)
    except OSError:
        return None
    return _Facts(info.st_mode, info.st_size, info.st_mtime_ns)


def _behind_links(checkout: Path, pattern: str) -> list[str]:
    """Git does not look through a linked folder."""
    folders = (checkout / folder for folder in Path(pattern).parents[:-1])
    if not any(folder.is_symlink() for folder in folders):
        return []
    return glob.glob(pattern, root_dir=checkout, recursive=True, include_hidden=True)  # noqa: PTH207


def _files_at(checkout: Path, name: str) -> Iterator[str]:
    if (checkout / name).is_file():
        yield name
    for folder, subfolders, names in os.walk(checkout / name):
        subfolders[:] = [each for each in subfolders if each != ".git"]
        inside = (Path(folder, each) for each in names if each != ".git")
        yield from (str(file.relative_to(checkout)) for file in inside if file.is_file())
