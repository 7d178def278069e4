"""Keeping secrets and the user's untracked files out of what git stores."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from sprint.system.git import Git
from sprint.system.secrets import Secrets
from sprint.workspace import copies, paths
from sprint.workspace.workspace import Workspace

_PIECE = 1 << 20


def remove(workspace: Workspace, changed: list[str], secrets: Secrets, base: str) -> list[str]:
    """Mask secrets in these files, and delete what cannot be masked. Returns what was found."""
    top, found = workspace.path, []
    originals = copies.private_originals(workspace)
    known = _NewSecrets(workspace, secrets, base)
    for path in changed if secrets.names or originals else ():
        if not paths.is_inside(top, path):
            continue
        file = top / path
        name = os.fsencode(path) + b"\0" + os.fsencode(file.readlink() if file.is_symlink() else "")
        if in_name := known.within([name]).names.values():
            found += [f"{each} in the name of a file or a link" for each in in_name]
            paths.remove(top, path)
        elif paths.is_plain_file(top, path):
            file.chmod(file.stat().st_mode | 0o600)
            found += _mask_secrets(file, path, known) or _remove_copy(workspace, path, originals)
    return found


def are_in_commits(workspace: Workspace, revisions: list[str], secrets: Secrets) -> bool:
    """Whether these commits of the private repository bring a secret or a copied file."""
    listing = "\n".join(revisions).encode()
    lines = workspace.own_git_output("rev-list", "--objects", "--stdin", stdin=listing)
    objects = {line.partition(" ")[0] for line in lines.split("\n")[:-1]}
    originals = chain.from_iterable(copies.private_originals(workspace).values())
    if names := os.fsencode("\n".join(originals)):
        hashing = ("hash-object", "--no-filters", "--stdin-paths")
        if objects & {*Git(workspace.repo.home)(*hashing, stdin=names).split()}:
            return True
    with tempfile.NamedTemporaryFile() as contents:
        wanted = "".join(f"{each}\n" for each in objects).encode()
        workspace.ask_own_git("cat-file", "--batch", into=contents.write, stdin=wanted)
        contents.flush()
        known = _NewSecrets(workspace, secrets, workspace.memo.base)
        return bool(known.within(_pieces(Path(contents.name))).names)


class _NewSecrets:
    """The secrets that the base commit does not hold already."""

    def __init__(self, workspace: Workspace, secrets: Secrets, base: str) -> None:
        self._git, self._secrets, self._base = workspace.git, secrets, base

    def within(self, pieces: Iterator[bytes] | list[bytes]) -> Secrets:
        names, seen, tail = self._secrets.names, set(), b""
        for piece in pieces if names else ():
            text = tail + piece
            seen |= {value for value in names if value in text}
            tail = text[-max(map(len, names)) :]
        return Secrets({v: name for v, name in names.items() if v in seen and self._is_new(v)})

    def _is_new(self, value: bytes) -> bool:
        return self._git.run("grep", "-qF", "-f", "-", self._base, stdin=value).status != 0


def _mask_secrets(file: Path, path: str, known: _NewSecrets) -> list[str]:
    if (secrets := known.within(_pieces(file))).names:
        _mask(file, secrets)
    return [f"{name} in {path}" for name in secrets.names.values()]


def _remove_copy(workspace: Workspace, path: str, originals: dict[int, list[str]]) -> list[str]:
    file = workspace.path / path
    for name in originals.get(file.stat().st_size, ()):
        if filecmp.cmp(file, workspace.repo.home / name, shallow=False):
            file.unlink()
            return [f"a copy of your {name} in {path}"]
    return []


def _pieces(file: Path) -> Iterator[bytes]:
    with file.open("rb") as stream:
        while piece := stream.read(_PIECE):
            yield piece


def _mask(file: Path, secrets: Secrets) -> None:
    """Into a new file, since this one may be a hard link to a file of the user's."""
    longest, tail = max(map(len, secrets.names)), b""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        for piece in _pieces(file):
            text = secrets.mask_bytes(tail + piece)
            draft.write(text[:-longest])
            tail = text[-longest:]
        draft.write(tail)
    shutil.copymode(file, draft.name)
    Path(draft.name).replace(file)
