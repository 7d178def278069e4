"""The sprint as it is at one moment: its branch, its settings and its backlog."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sprint.backlog.model import MAX_BYTES, Backlog, Rules
from sprint.backlog.reader import read
from sprint.branch import item_states
from sprint.settings.schema import Settings
from sprint.store.endings import Held
from sprint.store.project import Branch, Project
from sprint.store.records import Hold, HoldKind
from sprint.system.errors import BacklogError
from sprint.system.git import Git, literal


class Entry(NamedTuple):
    mode: str
    blob: str


@dataclass(frozen=True)
class View:
    branch: Branch
    settings: Settings
    path: str  # the backlog in the repository; empty if it is never committed
    file: Path | None  # the backlog on disk; None if it is read from the branch's tip
    data: bytes
    backlog: Backlog

    def read(self, data: bytes) -> Backlog:
        """Another version of the backlog, under the same rules."""
        return read(data, self.settings.backlog, self.settings.rules)

    def busy_hold(self) -> Hold | None:
        """Nothing can land while the user is in the middle of a merge or a rebase."""
        reason = f"{self.branch.busy} is under way on {self.branch.name}; finish or abort it"
        return Hold(HoldKind.LANDING, reason) if self.branch.busy else None

    def require_free_branch(self) -> None:
        if hold := self.busy_hold():
            raise Held(hold.kind, hold.reason)


def read_view(project: Project, settings: Settings | None = None) -> View:
    branch = project.branch()
    settings = settings or project.settings(branch)
    path, file = _locate(project, branch, settings.backlog)
    data = backlog_bytes(file) if file else project.git.file_at(branch.tip, path) or b""
    return View(branch, settings, path, file, data, item_states.read(project, data, settings))


def read_view_to_land(project: Project, settings: Settings, *, backlog: bool = True) -> View:
    """The view for a landing. It raises `Held` while the user is merging or rebasing."""
    view = (read_view if backlog else read_view_without_backlog)(project, settings)
    view.require_free_branch()
    return view


def backlog_file(project: Project) -> Path | None:
    branch = project.branch()
    return _locate(project, branch, project.settings(branch).backlog)[1]


def read_view_without_backlog(project: Project, settings: Settings | None = None) -> View:
    """For loops, which run even if the backlog is missing or broken."""
    branch = project.branch()
    return View(branch, settings or project.settings(branch), "", None, b"", Backlog())


def read_file(file: Path, rules: Rules) -> Backlog:
    return read(backlog_bytes(file), str(file), rules)


def backlog_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise BacklogError(
            f"{file}: the backlog is missing; restore it, or run `sprint init FILE`"
        ) from None
    except OSError as error:
        raise BacklogError(
            f"{file}: {error.strerror}; the backlog must be a readable file"
        ) from None


@lru_cache(maxsize=32)
def entry_at(root: Path, commit: str, path: str) -> Entry | None:
    """The regular file at this path in a commit, if there is one."""
    fields = Git(root)("ls-tree", "-z", commit, "--", literal(path)).split(maxsplit=3)
    return Entry(fields[0], fields[2]) if fields and fields[0].startswith("100") else None


def _locate(project: Project, branch: Branch, setting: str) -> tuple[str, Path | None]:
    top = branch.checkout or project.home
    named = Path(os.path.normpath(top / Path(setting).expanduser()))
    real = named.resolve()
    for candidate in (real,) if branch.checkout else (named, real):
        path = _relative(candidate, top)
        if path and entry_at(project.root, branch.tip, path):
            return path, real if branch.checkout else None
    if branch.remote:
        raise BacklogError(f"{setting} is not on {branch.label}; commit it and push")
    path = _relative(real, top)
    if not path or real != named:
        return "", real
    if branch.checkout:
        is_plain_new_file = Git(top).run("check-ignore", "--quiet", "--", f"./{path}").status == 1
        return path if is_plain_new_file else "", real
    if Git(top)("ls-files", "--", literal(path)):
        raise BacklogError(
            f"{setting} is not on the sprint's branch {branch.name!r}; commit it there, "
            "or choose another with `sprint init --branch NAME`"
        )
    return "", real


def _relative(file: Path, top: Path) -> str:
    return file.relative_to(top).as_posix() if file.is_relative_to(top) and file != top else ""
