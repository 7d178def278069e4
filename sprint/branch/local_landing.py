"""Moving the sprint's branch under a person who may be working in its checkout.

A landing changes the index, the branch and the backlog file in turn. A journal is written first,
so that whoever holds the project's lock next can finish what a crash cut short.
"""

import os
import re
import time
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from sprint.backlog import editor
from sprint.backlog.model import Key, Rules
from sprint.backlog.reader import read
from sprint.branch.view import View, entry_at
from sprint.planning import holds
from sprint.remote import transport
from sprint.store.endings import Held
from sprint.store.project import Branch, Project
from sprint.system import descendants, files
from sprint.system.errors import MachineError
from sprint.system.git import Git, Reply, literal
from sprint.system.text import one_line

_FAST_FORWARD = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures")
_LOCK_TRIES = 10
_GIT_PATIENCE = 120


class Tick(Struct):
    file: str
    origin: str
    rules: Rules
    key: Key
    strike: bool
    undone: list[str] | None = None  # to untick instead: the lines that were ticked


class _Journal(Struct):
    commit: str
    ref: str
    checkout: str
    path: str  # of the backlog, if its index entry changes
    old_entry: str  # as `git ls-files --stage` prints it
    new_entry: str
    tick: Tick | None
    marker: str


def require_free(branch: Branch) -> None:
    if hold := holds.for_busy(branch):
        raise Held(hold.kind, hold.reason)


def refresh(project: Project) -> None:
    if project.state.standing().remote:
        try:
            transport.fetch(project)
        except transport.Unreachable as error:
            raise Held("outage", str(error)) from None


def advance(project: Project, view: View, commit: str, tick: Tick | None = None) -> bool:
    """Move the branch from the view's tip to the commit. False if it moved meanwhile."""
    branch = view.branch
    journal = _open_journal(project, view, commit, tick)
    git = Git(branch.checkout or project.root, {journal.marker: "1"})
    if branch.checkout:
        reply = _fast_forward(git, branch, journal)
    elif branch.remote:
        reply = _push(project, branch, commit)
    else:
        reply = git.run("update-ref", "-m", "sprint: land", branch.ref, commit, branch.tip)
    after = project.branch()
    arrived = after.tip == commit or project.git.contains(after.tip, commit)
    _close_journal(project, journal, is_sure=arrived and after.checkout == branch.checkout)
    if not reply.status and branch.checkout and not (arrived and _began_at(reply, branch.tip)):
        with project.state.changing() as standing:
            warning = f"{branch.checkout} changed branch or tip just as {commit[:8]} landed in it"
            project.announce(standing, "warning", f"{warning}; check `git reflog`")
    if not arrived and after == branch:
        changed = project.git.fields("diff-tree", "-r", "-z", "--name-only", branch.tip, commit)
        raise Held("landing", _refusal(reply, branch), reply.error, paths=changed)
    return arrived


def repair(project: Project) -> None:
    """Finish or undo a landing whose runner died."""
    if not _journal_file(project).exists():
        return
    journal = msgspec.json.decode(_journal_file(project).read_bytes(), type=_Journal)
    # Its git is left to finish: stopping it would leave the user's files half updated.
    if not descendants.wait_for(journal.marker, _GIT_PATIENCE):
        raise MachineError(f"git is still landing {journal.commit[:8]}; wait for it, or end it")
    _close_journal(project, journal, is_sure=False)


def _journal_file(project: Project) -> Path:
    return project.directory / "landing.json"


def _open_journal(project: Project, view: View, commit: str, tick: Tick | None) -> _Journal:
    checkout, old, new = view.branch.checkout, "", ""
    if checkout and view.path and (entry := entry_at(project.root, commit, view.path)):
        old, new = (
            _index_entry(Git(checkout), view.path),
            f"{entry.mode} {entry.blob} 0\t{view.path}\0",
        )
        if old and " 0\t" not in old:
            raise Held("landing", f"{view.path} has a conflict; resolve it", paths=[view.path])
    marker, place = descendants.new_marker(), str(checkout or "")
    journal = _Journal(commit, view.branch.ref, place, view.path, old, new, tick, marker)
    files.write_atomically(_journal_file(project), msgspec.json.encode(journal))
    return journal


def _fast_forward(git: Git, branch: Branch, journal: _Journal) -> Reply:
    """With its index entry already the new one, git leaves the backlog alone, dirty or not."""
    if journal.new_entry and (reply := _set_index_entry(git, journal.new_entry)).status:
        return reply
    git = git.with_options("-c", f"branch.{branch.name}.mergeOptions=")
    return _outwaiting_locks(git, "merge", *_FAST_FORWARD, "--no-stat", journal.commit)


def _push(project: Project, branch: Branch, commit: str) -> Reply:
    """A fast-forward, never forced. Afterwards the branch is as the remote has it."""
    if refusal := transport.push(project, f"{commit}:refs/heads/{branch.name}"):
        time.sleep(0.1)  # a rival's push may hold the ref's lock, and not have moved it yet
        refresh(project)
    else:
        project.git.run("update-ref", branch.ref, commit, branch.tip)
    return Reply(bool(refusal), b"", refusal)


def _close_journal(project: Project, journal: _Journal, *, is_sure: bool) -> None:
    """Tick the file if the commit arrived, and otherwise put the index entry back."""
    in_checkout = bool(journal.new_entry) and Path(journal.checkout, ".git").exists()
    git = Git(Path(journal.checkout)) if in_checkout else project.git
    if is_sure or git.contains("HEAD" if in_checkout else journal.ref, journal.commit):
        if journal.tick and Path(journal.tick.file).exists():
            files.rewrite(Path(journal.tick.file), partial(ticked, tick=journal.tick))
    elif in_checkout and _index_entry(git, journal.path) == journal.new_entry:
        nothing = f"0 {'0' * len(journal.commit)}\t{journal.path}\0"
        if (reply := _set_index_entry(git, journal.old_entry or nothing)).status:
            raise MachineError(
                f"cannot restore {journal.path} in the index: {one_line(reply.error)}"
            )
    _journal_file(project).unlink()


def ticked(data: bytes, tick: Tick) -> bytes:
    item = read(data, tick.origin, tick.rules).find(tick.key)
    if item and item.state == "done" and tick.undone is not None:
        return editor.untick(data, item, tick.undone)
    is_wanted = item and item.state != "done" and tick.undone is None
    return editor.tick(data, item, strike=tick.strike) if item and is_wanted else data


def _index_entry(git: Git, path: str) -> str:
    return git("ls-files", "--stage", "-z", "--", literal(path))


def _set_index_entry(git: Git, entry: str) -> Reply:
    return _outwaiting_locks(git, "update-index", "-z", "--index-info", stdin=os.fsencode(entry))


def _outwaiting_locks(git: Git, *args: str, stdin: bytes | None = None) -> Reply:
    """Editors run `git status` all the time, which takes the index's lock for a moment."""
    for _ in range(_LOCK_TRIES):
        if "index.lock" not in (reply := git.run(*args, stdin=stdin)).error:
            break
        time.sleep(0.1)
    return reply


def _began_at(reply: Reply, tip: str) -> bool:
    moved = re.search(r"^Updating (\w+)\.\.", reply.text, re.MULTILINE)
    return not moved or tip.startswith(moved[1])


def _refusal(reply: Reply, branch: Branch) -> str:
    if in_the_way := re.findall(r"^\t(.+)$", reply.error, re.MULTILINE):
        return (
            f"landing would overwrite your uncommitted {one_line(', '.join(in_the_way), 200)} in "
            f"{branch.checkout}; commit, revert or move it, and the verified work lands"
        )
    return f"git refuses to move {branch.label}: {one_line(reply.error, 400)}"
