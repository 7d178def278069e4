"""What is installed in a workspace, and whether anything has changed it since."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Iterator
from pathlib import Path

from sprint.system.caches import INSTALLED, PACKAGES, SELF_CHECKING
from sprint.system.debug import ignoring, log
from sprint.system.git import literal
from sprint.workspace import copies, paths, submodules
from sprint.workspace.workspace import Workspace

_MAX_LISTED = 5000
_OTHERS = ("ls-files", "-z", "--others")


def note_what_setup_made(workspace: Workspace) -> None:
    """Record the files that `setup` made, and the copied ones that it changed.

    An ignored, cached or huge folder counts as a whole. In any other, the agent may add files.
    """
    memo = workspace.memo
    git = workspace.git_tracking(memo.copied)
    untracked = git.fields(*_OTHERS, "--directory")
    folders = [path[:-1] for path in untracked if path.endswith("/")]
    whole = {*workspace.ignored(folders), *filter(_is_filled_by_a_tool, folders)}
    for path in untracked:
        is_open = path.endswith("/") and path[:-1] not in whole
        if is_open and len(inside := git.fields(*_OTHERS, "--", literal(path))) <= _MAX_LISTED:
            memo.folders.append(path)
            memo.made += inside
        else:
            memo.made.append(path)
    memo.made = [path for path in memo.made if "__pycache__" not in path]
    memo.made += copies.edited(workspace)
    memo.fingerprints = {path: _fingerprint(workspace, path) for path in _watched(workspace)}


def _is_filled_by_a_tool(folder: str) -> bool:
    return posixpath.basename(folder) in (*INSTALLED, *SELF_CHECKING)


def note_what_the_gate_installed(workspace: Workspace) -> None:
    """A `verify` such as `uv run pytest` installs packages, which the next firing may keep."""
    memo = workspace.memo
    known = {*memo.made, *submodules.declared(workspace)} & memo.fingerprints.keys()
    if new := {p: _fingerprint(workspace, p) for p in _watched(workspace) if p not in known}:
        memo.fingerprints |= new
        workspace.save_memo()


def remove_changed(workspace: Workspace) -> list[str]:
    """Delete whatever is not as it was installed. Returns what `setup` must now make again."""
    memo, nested = workspace.memo, submodules.declared(workspace)
    changed = [
        path
        for path in _watched(workspace)
        if _fingerprint(workspace, path) != memo.fingerprints.get(path)
    ]
    for path in changed:
        log("%s is not as it was installed", path)
        paths.remove(workspace.path, path)
        if path in nested:
            (workspace.path / path).mkdir()
    missing = [path for path in memo.made if not paths.is_inside(workspace.path, path)]
    return missing + [path for path in changed if path in nested]


def edited(workspace: Workspace) -> list[str]:
    """What `setup` made that has been written since, apart from packages and ignored files."""
    memo = workspace.memo
    names = {path.rstrip("/"): path for path in memo.made}
    present = [name for name in names if paths.is_inside(workspace.path, name)]
    candidates = [name for name in present if not _is_filled_by_a_tool(name)]
    return [
        names[name]
        for name in sorted(set(candidates) - set(workspace.ignored(candidates)))
        if _fingerprint(workspace, names[name]) != memo.fingerprints.get(names[name])
    ]


def remove_what_setup_made(workspace: Workspace, *, caches: bool) -> None:
    for path in workspace.memo.made:
        if caches or Path(path).name not in SELF_CHECKING:
            paths.remove(workspace.path, path)


def _watched(workspace: Workspace) -> list[str]:
    """What `setup` made, the submodules, and all that is untracked in a folder of packages."""
    memo = workspace.memo
    git = workspace.git_tracking(memo.copied)
    untracked = [path.split("/") for path in git.fields(*_OTHERS, "--directory")]
    packages = [
        "/".join(parts)
        for parts in untracked
        if set(parts) & set(PACKAGES) and not set(parts[-2:]) & set(SELF_CHECKING)
    ]
    made = [path for path in memo.made if Path(path).name not in SELF_CHECKING]
    return [*dict.fromkeys((*made, *packages, *submodules.declared(workspace)))]


def _fingerprint(workspace: Workspace, path: str) -> str:
    """Of the name, mode, size and time of each file at or below this path.

    Fingerprints are stored, so with another form every install would count as edited.
    """
    top, total = workspace.path / path, hashlib.sha256()
    if not paths.is_inside(workspace.path, path):
        return ""
    texts = _listings(str(top)) if paths.is_plain_folder(top) else [_facts(str(top), top.lstat())]
    with ignoring("a folder that cannot be read counts as empty", PermissionError):
        for text in texts:
            total.update(os.fsencode(text))
    return total.hexdigest()[:16]


def _listings(top: str) -> Iterator[str]:
    """For each folder, the facts of all that is in it. By descriptor, that is a third quicker."""
    for folder, subfolders, names, descriptor in os.fwalk(top):
        subfolders[:] = sorted(set(subfolders).difference(SELF_CHECKING))
        with ignoring("the folders after one that cannot be searched still count", PermissionError):
            yield "".join(
                _facts(f"{folder}/{name}", os.lstat(name, dir_fd=descriptor))
                for name in (*subfolders, *sorted(names))
            )


def _facts(path: str, info: os.stat_result) -> str:
    size, time = (0, 0) if stat.S_ISDIR(info.st_mode) else (info.st_size, info.st_mtime_ns)
    return f"{path}\0{info.st_mode} ({size}, {time})\0"
