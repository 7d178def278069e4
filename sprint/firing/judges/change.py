"""A commit beside its base, and new commits that mix the two."""

import os
import posixpath
import tempfile
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from sprint.backlog.model import is_plan
from sprint.system.git import Git, pairs

_MAX_TEXT = 1_000_000  # bytes that are read of a script or a settings file


class Version(NamedTuple):
    """A file as git's index has it. The mode of one that does not exist is all zeros."""

    mode: str
    blob: str

    @property
    def exists(self) -> bool:
        return bool(int(self.mode))


class CommitChange:
    """`old` and `new` have both versions of each file that differs, apart from the backlog."""

    def __init__(self, git: Git, base: str, commit: str, backlog: str) -> None:
        self.git, self.base, self.commit = git, base, commit
        self.old: dict[str, Version] = {}
        self.new: dict[str, Version] = {}
        for facts, path in pairs(git.fields("diff-tree", "-r", "-z", base, commit)):
            old_mode, new_mode, old_blob, new_blob, _ = facts.lstrip(":").split()
            if not is_plan(path, backlog):
                self.old[path] = Version(old_mode, old_blob)
                self.new[path] = Version(new_mode, new_blob)

    @cached_property
    def added(self) -> list[str]:
        return [path for path, version in self.old.items() if not version.exists]

    @cached_property
    def deleted(self) -> list[str]:
        return [path for path, version in self.new.items() if not version.exists]

    @cached_property
    def base_paths(self) -> list[str]:
        return self.git.fields("ls-tree", "-r", "-z", "--name-only", self.base)

    def named(self, name: str) -> list[str]:
        """The files of either commit whose paths end with this name or path."""
        same_name = self._by_name.get(posixpath.basename(name), [])
        return [path for path in same_name if f"/{path}".endswith(f"/{name}")]

    def old_text(self, path: str) -> str:
        return self._text(f"{self.base}:{path}")

    def new_text(self, path: str) -> str:
        return self._text(f"{self.commit}:{path}")

    def store(self, path: str, text: str) -> Version:
        """Put another text of a changed file in git."""
        blob = self.git("hash-object", "-w", "--stdin", stdin=os.fsencode(text))
        return Version(self.new[path].mode, blob)

    def commit_with(self, start: str, versions: Mapping[str, Version], subject: str) -> str:
        """Make a commit on the base that has the files of `start`, but these versions."""
        entries = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in versions.items())
        with tempfile.TemporaryDirectory() as folder:
            git = self.git.with_env({"GIT_INDEX_FILE": f"{folder}/index"})
            git("read-tree", start)
            git("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
            return git("commit-tree", "-p", self.base, "-m", subject, git("write-tree"))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in (*self.base_paths, *self.added):
            found.setdefault(posixpath.basename(path), []).append(path)
        return found

    def _text(self, name: str) -> str:
        """Empty if there is no such file, or if it is too large."""
        data = self.git.first_bytes(_MAX_TEXT + 1, "cat-file", "blob", name)
        return os.fsdecode(data).removeprefix("\ufeff") if len(data) <= _MAX_TEXT else ""
