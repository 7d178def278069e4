"""Keeping secrets and the user's untracked files out of what git stores."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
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
    secrets_in = partial(_new_secrets, workspace.git, secrets, base)
    for path in changed if secrets.names or originals else ():
        if not paths.is_inside(top, path):
            continue
        file = top / path
        name = os.fsencode(path) + b"\0" + os.fsencode(file.readlink() if file.is_symlink() else "")
        if in_name := secrets_in([name]).names.values():
            found += [f"{each} in the name of a file or a link" for each in in_name]
            paths.remove(top, path)
        elif paths.is_plain_file(top, path):
            file.chmod(file.stat().st_mode | 0o600)
            if (leaked := secrets_in(_pieces(file))).names:
                _mask(file, leaked)
                found += [f"{each} in {path}" for each in leaked.names.values()]
            else:
                found += _remove_copy(workspace, path, originals)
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
        pieces = _pieces(Path(contents.name))
        return bool(_new_secrets(workspace.git, secrets, workspace.memo.base, pieces).names)


def _new_secrets(git: Git, secrets: Secrets, base: str, pieces: Iterable[bytes]) -> Secrets:
    """The secrets in this data that the base commit does not hold already."""
    names, seen, tail = secrets.names, set(), b""
    for piece in pieces if names else ():
        text = tail + piece
        seen |= {value for value in names if value in text}
        tail = text[-max(map(len, names)) :]
    new = {value for value in seen if git.run("grep", "-qF", "-f", "-", base, stdin=value).status}
    return Secrets({value: name for value, name in names.items() if value in new})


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
