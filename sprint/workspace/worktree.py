"""A pooled git worktree: putting it at a commit, and reading an agent's work out of it."""

import os
import re
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from sprint.store.project import Project
from sprint.system import files
from sprint.system.errors import MachineError
from sprint.system.git import Git, git_dir_of, literal
from sprint.system.secrets import Secrets
from sprint.workspace import nested

OUTCOME_FILE = ".sprint-outcome.json"

_MAX_SCANNED = 20_000_000
_LEFTOVERS = (
    "index.lock",
    "HEAD.lock",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
)


class Memo(Struct):
    """What is known of a worktree, kept beside it."""

    git_dir: str = ""
    setup_stamp: str = ""
    made: list[str] = []  # by `setup`
    folders: list[str] = []  # by `setup` too, but the agent's files in them count
    copied: list[str] = []
    base: str = ""  # the commit that the agent was given
    backlog: str = ""
    packages: dict[str, str] = {}  # as they were then
    submodules: dict[str, str] = {}


class Worktree:
    def __init__(self, project: Project, path: Path, marker: str = "") -> None:
        self.path = path
        self.leaks: list[str] = []  # the secrets that the last snapshot masked
        self._project = project
        self._env = {marker: "1"} if marker else {}
        self._memo_file = path.with_suffix(".json")
        self._saved_index = path.with_suffix(".index")
        self._holds = ("", "")  # the work in its index and files, and the commit under that

    @cached_property
    def memo(self) -> Memo:
        if not self._memo_file.exists():
            return Memo()
        return msgspec.json.decode(self._memo_file.read_bytes(), type=Memo)

    @property
    def git(self) -> Git:
        # Named outright: if a command deletes `.git`, git would look in the folders above.
        place = {"GIT_DIR": self.memo.git_dir, "GIT_WORK_TREE": str(self.path)}
        return Git(self.path, self._env | place)

    @property
    def has_unsaved_work(self) -> bool:
        """It may hold the only copy of an agent's work."""
        return self._saved_index.exists()

    def head(self) -> str:
        return self.git("rev-parse", "HEAD")

    def save_memo(self) -> None:
        files.write_atomically(self._memo_file, msgspec.json.encode(self.memo))

    def ensure(self, commit: str) -> None:
        git_dir = Path(self.memo.git_dir)
        if (self.path / ".git").is_file() and git_dir_of(self.path) == git_dir and git_dir.is_dir():
            return
        with self._project.lock():  # git's own list of worktrees has no lock
            self.discard()
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            options = ("--force", "--force", "--detach", "--no-checkout")
            git = self._project.git.with_options("-c", "core.sparseCheckout=false")
            git.with_env(self._env)("worktree", "add", *options, str(self.path), commit)
        self.memo = Memo(str(git_dir_of(self.path)))
        self.save_memo()

    def discard(self) -> None:
        git_dir = Path(self.memo.git_dir)
        ours = [git_dir] if git_dir.parent == self._project.common / "worktrees" else []
        for path in (self._saved_index, self._memo_file, self.path):
            files.remove(path)
        for path in ours:  # git may have given the name to another worktree since
            link = path / "gitdir"
            if link.is_file() and (path / link.read_text().strip()).resolve().parent == self.path:
                files.remove(path)

    def set_aside(self, label: str) -> Path:
        """Move files that git cannot read out of the pool, so that nothing overwrites them."""
        place = self.path.with_name(label)
        if self.path.exists():
            self.path.rename(place)
            files.remove(place / ".git")
        self.discard()
        return place

    def check_out(self, commit: str, keep: Iterable[str]) -> None:
        self._clear_leftovers()
        self._holds = ("", "")
        self.git("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
        self.clean(keep)

    def clean(self, keep: Iterable[str]) -> None:
        """Remove all that git does not track, except ignored `keep` paths and what is private."""
        self.clean_ignored(keep)
        if keep:
            self.git("clean", "-ffdq", *(f"--exclude={pattern}" for pattern in self._private()))
            self._restore_folders()

    def clean_ignored(self, keep: Iterable[str]) -> None:
        """The same in half the time, when all that git does not ignore has just been committed."""
        self.git("clean", "-ffdxq", *(f"--exclude={path}" for path in (*keep, *self._private())))
        self._restore_folders()

    def apply(self, work: str, onto: str, keep: Iterable[str]) -> list[str]:
        """Stage the work on top of a commit. Returns the files that conflict."""
        if self._holds != (work, onto):
            self.check_out(onto, keep)
            pick = ("cherry-pick", "--no-commit", work)
            if self.git.with_options("-c", "rerere.enabled=false").run(*pick).status:
                conflicts = self.git.fields("diff", "--name-only", "--diff-filter=U", "-z")
                return conflicts or ["files that `setup` or `copy` made"]
        self._holds = ("", "")
        return []

    def save_index(self, base: str, backlog: str) -> None:
        """Hand it to an agent. A copy of the index outlives whatever the agent does with git."""
        self.memo.base, self.memo.backlog = base, backlog
        self.memo.packages = nested.packages(self.path, self.memo.made)
        self.memo.submodules = nested.submodules(self.git)
        self.save_memo()
        draft = shutil.copy2(Path(self.memo.git_dir, "index"), self.path.with_suffix(".draft"))
        Path(draft).replace(self._saved_index)

    def reset_packages(self) -> None:
        """Where the agent added or removed packages, they all go, for `setup` to install anew."""
        if not self.has_unsaved_work:
            return
        now = nested.packages(self.path, self.memo.made)
        if changed := {name for name, _ in now.items() ^ self.memo.packages.items()}:
            self.git.run("clean", "-ffdxq", "--", *map(literal, changed))
        self._saved_index.unlink()

    def snapshot(self, message: str, secrets: Secrets) -> str:
        """One commit of all that the agent changed, whether committed, staged or only saved."""
        git, base = self.git, self.memo.base
        self._clear_leftovers()
        shutil.copy2(self._saved_index, Path(self.memo.git_dir, "index"))
        git("update-ref", "--no-deref", "HEAD", base)
        paths = self._changed_paths()
        if backlog := self.memo.backlog:
            if backlog in paths:
                git.run("checkout-index", "--force", "--", backlog)
            paths = [path for path in paths if not f"{path}/".startswith(f"{backlog}/")]
        self.leaks = [leak for path in paths for leak in self._mask(path, secrets)]
        self._stage(paths)
        work = git("commit-tree", "-p", base, "-m", message, git("write-tree"))
        self._holds = (work, base)
        return work

    def _changed_paths(self) -> list[str]:
        submodules = nested.submodules(self.git)
        for path, unpublished in submodules.items():
            if unpublished not in ("", self.memo.submodules.get(path)):
                raise MachineError(
                    f"it is inside the submodule {path}, which is another repository"
                )
        hidden = (*self._private(), f"/{OUTCOME_FILE}", "__pycache__/")
        listing = ("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        paths = self.git.fields(*listing, *(f"--exclude={pattern}" for pattern in hidden))
        # Generators such as `cargo new` make a repository, and git would not look inside that.
        if repositories := [
            path for path in paths if path[-1] == "/" and path[:-1] not in submodules
        ]:
            for path in repositories:
                files.remove(self.path / path / ".git")
            return self._changed_paths()
        return [path.rstrip("/") for path in dict.fromkeys(paths)]

    def _stage(self, paths: list[str]) -> None:
        # A file whose folder became a link cannot be looked at, only removed.
        gone = [path for path in paths if not _exists_in(self.path, path)]
        present = sorted(set(paths) - set(gone))
        for action, group in (
            (("--force-remove",), gone),
            (("--add", "--remove", "--replace"), present),
        ):
            if group:
                listed = os.fsencode("\0".join(group))
                self.git("update-index", *action, "-z", "--stdin", stdin=listed)

    def _mask(self, path: str, secrets: Secrets) -> list[str]:
        """Mask secrets that the agent wrote into a file, before git can store them."""
        file = self.path / path
        if not secrets.names or file.is_symlink() or not _exists_in(self.path, path):
            return []
        if not file.is_file() or file.stat().st_size > _MAX_SCANNED:
            return []
        data = file.read_bytes()
        found = {value: name for value, name in secrets.names.items() if value in data}
        new = Secrets({value: name for value, name in found.items() if not self._in_base(value)})
        if new.names:
            file.write_bytes(new.mask_bytes(data))
        return [f"{name} in {path}" for name in new.names.values()]

    def _in_base(self, value: bytes) -> bool:
        return self.git.run("grep", "-qF", "-f", "-", self.memo.base, stdin=value).status == 0

    def _private(self) -> list[str]:
        """Ignore patterns for what `setup` and `copy` made, which is never committed or cleaned."""
        paths = (*self.memo.made, *self.memo.copied)
        return ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in paths]

    def _restore_folders(self) -> None:
        for folder in self.memo.folders:
            if not os.path.lexists(self.path / folder):
                (self.path / folder).mkdir(parents=True)

    def _clear_leftovers(self) -> None:
        """Undo what an agent or a killed git may have left, including a lost link to git."""
        link, text = self.path / ".git", os.fsencode(f"gitdir: {self.memo.git_dir}\n")
        if not link.is_file() or link.read_bytes() != text:
            files.remove(link)
            link.write_bytes(text)
        for name in set(_LEFTOVERS) & {path.name for path in Path(self.memo.git_dir).iterdir()}:
            files.remove(Path(self.memo.git_dir, name))


def _exists_in(top: Path, path: str) -> bool:
    file = top / path
    return os.path.lexists(file) and file.parent.resolve() == file.parent
