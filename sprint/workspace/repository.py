"""The private repository: the `.git` folder that the commands in a workspace use.

It borrows the user's objects, and has copies of their refs, hooks and settings. Commands may do
anything to it, because it is built again before each step that matters.
"""

import os
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from sprint.store.repository import CHECKOUT_POINTER
from sprint.system import files
from sprint.system.text import digest
from sprint.workspace import git_config, paths, refs
from sprint.workspace.workspace import Workspace

# From the user's git directory. The last two hold the keys of git-crypt and transcrypt.
_COPIED = ("hooks", "info/exclude", "info/attributes", "shallow", "git-crypt", "crypt")
COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_SUBMODULES = "modules"  # too large to build again, so it stays
_CONFIG = """\
[include]
\tpath = inherited-config
[core]
\trepositoryformatversion = 1
\tbare = false
\tfsmonitor = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
[extensions]
\tobjectformat = {hash}
"""


def rebuild(workspace: Workspace, head: str) -> list[refs.Ref]:
    """Make it as `setup` left it, at this commit and with the runner's index. Returns its refs."""
    repo, git_dir = workspace.repo, workspace.path / ".git"
    _empty(git_dir)
    if _saved(workspace).exists():
        shutil.copytree(_saved(workspace), git_dir, symlinks=True, dirs_exist_ok=True)
    else:
        _create(workspace, "sha1" if len(head) == 40 else "sha256")
    given, sandboxed = refs.of_the_user(repo), workspace.memo.sandboxed
    texts = {ref.name: f"ref: {ref.target}\n" for ref in given if ref.target} | {
        "HEAD": f"{head}\n",
        "packed-refs": "".join(f"{ref.object} {ref.name}\n" for ref in given if not ref.target),
        "objects/info/alternates": f"{repo.common / 'objects'}\n",
        CHECKOUT_POINTER: str(repo.root),
    }
    for name, text in texts.items():
        paths.write(git_dir, name, os.fsencode(text))
    config = git_config.inherited(workspace.user_config, repo.home, sandboxed=sandboxed)
    paths.write(git_dir, "inherited-config", config)
    shutil.copy2(workspace.index, paths.make_room(git_dir, "index"))
    return given


def save(workspace: Workspace) -> None:
    """Keep what `setup` did to it, such as installing hooks, for every later `rebuild`."""
    git_dir = workspace.path / ".git"

    def skipped(folder: str, names: list[str]) -> list[str]:
        return [_SUBMODULES, "index"] if folder == str(git_dir) else []

    if paths.is_plain_folder(git_dir):
        shutil.copytree(git_dir, _saved(workspace), symlinks=True, ignore=skipped)


def forget_setup(workspace: Workspace) -> None:
    files.remove(_saved(workspace))


def stamp(workspace: Workspace) -> str:
    """A digest of the hooks and other files that it gets from the user's git directory."""
    return digest(*((name, data) for name, data, _ in _users_files(workspace)))


def may_have_hooks(workspace: Workspace, names: Iterable[str]) -> bool:
    """False only if none of these hooks can run, which saves starting a process to find out."""
    saved = _saved(workspace)
    folders = (saved / "hooks", workspace.repo.common / "hooks")
    settings = [entry.name for entry in workspace.user_config]
    after_setup = paths.read(saved, "config", 1_000_000).lower()
    return (
        any(os.path.lexists(folder / name) for folder in folders for name in names)
        or any(name == "core.hookspath" or name.startswith("hook.") for name in settings)
        or b"hook" in after_setup
    )


def _saved(workspace: Workspace) -> Path:
    return workspace.private / "git-after-setup"


def _empty(git_dir: Path) -> None:
    if not paths.is_plain_folder(git_dir):
        files.remove(git_dir)
        git_dir.mkdir()
    git_dir.chmod(0o755)
    for entry in git_dir.iterdir():
        if entry.name != _SUBMODULES:
            files.remove(entry)


def _create(workspace: Workspace, hash_name: str) -> None:
    git_dir = workspace.path / ".git"
    for folder in ("refs", "hooks", "info"):
        (git_dir / folder).mkdir()
    (git_dir / "config").write_text(_CONFIG.format(hash=hash_name))
    for name, data, mode in _users_files(workspace):
        paths.write(git_dir, name, data)
        (git_dir / name).chmod(mode)


def _users_files(workspace: Workspace) -> list[tuple[str, bytes, int]]:
    common = workspace.repo.common
    tops = [common / name for name in _COPIED]
    found = [file for top in tops for file in ([top] if top.is_file() else sorted(top.rglob("*")))]
    return [
        (str(file.relative_to(common)), _content(file), file.stat().st_mode)
        for file in found
        if file.suffix != ".sample" and file.is_file()
    ]


def _content(file: Path) -> bytes:
    """A linked hook may look for files beside its target, and a copied link could be written to."""
    if file.is_symlink() and os.access(file, os.X_OK):
        return os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(file))} "$@"\n')
    return file.read_bytes()
