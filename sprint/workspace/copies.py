"""Bringing untracked files from the user's checkout into a workspace. None of them ever lands."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from sprint.system.git import Git, literal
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
    hooks = Path(git_config.value_of(workspace.user_config, "core.hookspath")).expanduser()
    if hooks.parts and not hooks.is_absolute() and not {"..", ".git"} & set(hooks.parts):
        untracked = Git(checkout).fields("ls-files", "-z", "--others", "--", literal(str(hooks)))
        found += [file for name in untracked for file in _files_at(checkout, name)]
    return found


def bring(workspace: Workspace, checkout: Path, names: Iterable[str]) -> None:
    """A file that the sprint's branch tracks stays as it is, and so does a tracked link."""
    wanted = list(dict.fromkeys(names))
    tracked = set(workspace.git.fields("ls-files", "-z")) if wanted else set()
    wanted = [name for name in wanted if tracked.isdisjoint({name, *map(str, Path(name).parents)})]
    for name in set(workspace.memo.copied) - set(wanted) - tracked:
        paths.remove(workspace.path, name)
    workspace.memo.copied = wanted
    for name in wanted:
        shutil.copy2(checkout / name, paths.make_room(workspace.path, name))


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


def private_originals(workspace: Workspace) -> dict[str, Path]:
    """The copied files that must not land under another name either."""
    found = {name: workspace.project.home / name for name in workspace.memo.copied}
    return {
        name: file
        for name, file in found.items()
        if file.is_file() and file.stat().st_size >= _SHORTEST_PRIVATE
    }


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
