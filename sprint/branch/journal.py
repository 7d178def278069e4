"""The journal of a landing in this repository, by which a crash cannot leave one half done.

A landing changes the index, the branch and the backlog file in turn. The journal is written first,
and whoever holds the project's lock next finishes or undoes the landing.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from sprint.branch import cut_merge
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.documents import entry_at
from sprint.branch.view import View
from sprint.store.endings import Held
from sprint.store.project import Project
from sprint.store.records import HoldKind
from sprint.system import descendants, files
from sprint.system.errors import MachineError
from sprint.system.git import Git, Reply, literal
from sprint.system.text import one_line

_WAIT_FOR_GIT = 120  # seconds
_TRIES = 10


class Journal(Struct):
    commit: str
    ref: str
    checkout: str
    path: str  # of the backlog, if its index entry changes
    old_entry: str  # as `git ls-files --stage` prints it
    new_entry: str
    edit: BacklogEdit | None = field(name="tick")
    marker: str  # in the environment of the landing's git commands


def begin(project: Project, view: View, commit: str, edit: BacklogEdit | None) -> Journal:
    checkout, path, old, new = view.branch.checkout, view.document.path, "", ""
    if checkout and path and (entry := entry_at(project.root, commit, path)):
        old = _index_entry(Git(checkout), path)
        new = f"{entry.mode} {entry.blob} 0\t{path}\0"
        if old and " 0\t" not in old:
            reason = f"{path} has a conflict; resolve it"
            raise Held(HoldKind.LANDING, reason)
    marker, place = descendants.new_marker(), str(checkout or "")
    journal = Journal(commit, view.branch.ref, place, view.path, old, new, edit, marker)
    files.write_atomically(_file(project), msgspec.json.encode(journal))
    return journal


def finish(project: Project, journal: Journal, *, has_landed: bool = False) -> None:
    """Edit the backlog file if the commit has landed. Otherwise undo what the landing began."""
    in_checkout = bool(journal.new_entry) and Path(journal.checkout, ".git").exists()
    git = Git(Path(journal.checkout)) if in_checkout else project.git
    if has_landed or git.contains("HEAD" if in_checkout else journal.ref, journal.commit):
        if journal.edit and Path(journal.edit.file).is_file():
            files.rewrite(Path(journal.edit.file), journal.edit.apply)
        _file(project).unlink()
        return
    if journal.checkout and Path(journal.checkout, ".git").exists():
        began = _file(project).stat().st_mtime_ns
        cut_merge.undo(Path(journal.checkout), journal.commit, journal.path, began)
    if in_checkout and _index_entry(git, journal.path) == journal.new_entry:
        no_entry = f"0 {'0' * len(journal.commit)}\t{journal.path}\0"
        if (reply := set_index_entry(git, journal.old_entry or no_entry)).status:
            raise MachineError(
                f"cannot restore {journal.path} in the index: {one_line(reply.error)}"
            )
    _file(project).unlink()


def repair(project: Project) -> None:
    """Finish or undo a landing whose runner died."""
    if not _file(project).exists():
        return
    journal = msgspec.json.decode(_file(project).read_bytes(), type=Journal)
    # Stopping its git command would leave the user's files half updated.
    if not descendants.wait_for(journal.marker, _git_process(project), _WAIT_FOR_GIT):
        raise MachineError(f"git is still landing {journal.commit[:8]}; wait for it, or end it")
    finish(project, journal)


def git_for(project: Project, journal: Journal, directory: Path) -> Git:
    """Its commands can be found and waited for after the runner has died."""
    on_start = partial(descendants.note, _git_process(project))
    return Git(directory, {journal.marker: "1"}, on_start=on_start)


def set_index_entry(git: Git, entry: str) -> Reply:
    stdin = os.fsencode(entry)
    return retrying(lambda: git.run("update-index", "-z", "--index-info", stdin=stdin))


def retrying(command: Callable[[], Reply], is_final: Callable[[], object] = bool) -> Reply:
    """Editors run `git status` all the time, which locks the index for a moment."""
    for _ in range(_TRIES):
        if not (reply := command()).status or is_final():
            break
        time.sleep(0.1)
    return reply


def _file(project: Project) -> Path:
    return project.directory / "landing.json"


def _git_process(project: Project) -> Path:
    return project.directory / "landing-process.json"


def _index_entry(git: Git, path: str) -> str:
    return git("ls-files", "--stage", "-z", "--", literal(path))
