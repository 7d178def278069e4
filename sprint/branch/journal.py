"""The journal of a landing in this repository, by which a crash cannot leave one half done.

A landing changes the files, the index, the branch and the backlog file in turn. The journal is
written first, and whoever holds the repository's lock next finishes or undoes the landing.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from sprint.branch import index
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.documents import entry_at
from sprint.branch.landing import Candidate
from sprint.store.endings import Held
from sprint.store.records import HoldKind
from sprint.store.repository import Repository
from sprint.store.stored_sprint import Branch
from sprint.system import descendants, files, ref_locks
from sprint.system.debug import ignoring
from sprint.system.errors import MachineError
from sprint.system.git import Git, literal
from sprint.system.text import one_line

_JOURNAL, _GIT_PROCESS = "landing.json", "landing-process.json"  # in the repository's state
_WAIT_FOR_GIT = 120  # seconds


class Journal(Struct):
    commit: str
    ref: str
    checkout: str
    # The index entries of the backlog's files that change, as `git ls-files --stage -z` has them.
    old_entry: str
    new_entry: str
    edit: BacklogEdit | None = field(name="tick")
    marker: str  # in the environment of the landing's git commands

    @property
    def plans(self) -> dict[str, str]:
        """For each file of the backlog that changes, what puts its old index entry back."""
        old = _by_path(self.old_entry)
        changed = _by_path(self.new_entry)
        return {path: old.get(path) or _removal(self.commit, path) for path in changed}


def begin(repo: Repository, branch: Branch, candidate: Candidate) -> Journal:
    repo.assert_locked()
    checkout, old, new = branch.checkout, "", ""
    if checkout and candidate.plans:
        old = Git(checkout)("ls-files", "--stage", "-z", "--", *map(literal, candidate.plans))
        new = "".join(_index_entry(repo, candidate.commit, path) for path in candidate.plans)
        for path, entry in _by_path(old).items():
            if " 0\t" not in entry:
                raise Held(HoldKind.LANDING, f"{path} has a conflict; resolve it")
    marker, place = descendants.new_marker(), str(checkout or "")
    journal = Journal(candidate.commit, branch.ref, place, old, new, candidate.edit, marker)
    files.write_atomically(repo.directory / _JOURNAL, msgspec.json.encode(journal))
    return journal


def finish(repo: Repository, journal: Journal, *, has_landed: bool = False) -> None:
    """Edit the backlog file if the commit has landed. Otherwise undo what the landing began."""
    file, checkout = repo.directory / _JOURNAL, _checkout(journal)
    git = git_for(repo, journal, checkout or repo.root)
    revision = "HEAD" if checkout and journal.new_entry else journal.ref
    is_due = has_landed or git.contains(revision, journal.commit)
    if is_due and journal.edit and Path(journal.edit.file).is_file():
        files.rewrite(Path(journal.edit.file), journal.edit.apply)
    if checkout:
        if not has_landed:
            _undo(git, journal, began=file.stat().st_mtime_ns)
        index.clean_up(checkout)
    file.unlink()


def repair(repo: Repository) -> None:
    """Finish or undo a landing whose runner died."""
    repo.assert_locked()
    if not (file := repo.directory / _JOURNAL).exists():
        return
    journal = _read(file)
    # Stopping its git command would leave the user's files half updated.
    if not descendants.wait_for(journal.marker, repo.directory / _GIT_PROCESS, _WAIT_FOR_GIT):
        raise MachineError(f"git is still landing {journal.commit[:8]}; wait for it, or end it")
    checkout, began = _checkout(journal), file.stat()
    Git(checkout or repo.root).remove_stale_locks(ref_locks.of_branch(journal.ref), began.st_mtime)
    if checkout:
        index.remove_lock_from_before_boot(checkout, began.st_mtime_ns)
    finish(repo, journal)


def git_for(repo: Repository, journal: Journal, directory: Path) -> Git:
    """Its commands can be found and waited for after the runner has died."""
    on_start = partial(descendants.note, repo.directory / _GIT_PROCESS)
    return Git(directory, {journal.marker: "1"}, on_start=on_start)


def _read(file: Path) -> Journal:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Journal)
    except ValueError:
        raise MachineError(
            f"{file} is damaged, so a landing that was cut short cannot be finished; "
            "look for its changes with `git status`, then delete that file"
        ) from None


def _checkout(journal: Journal) -> Path | None:
    is_there = journal.checkout and Path(journal.checkout, ".git").exists()
    return Path(journal.checkout) if is_there else None


def _index_entry(repo: Repository, commit: str, path: str) -> str:
    """What puts the commit's version of a file in the index."""
    if entry := entry_at(repo.root, commit, path):
        return f"{entry.mode} {entry.blob} 0\t{path}\0"
    return _removal(commit, path)


def _removal(commit: str, path: str) -> str:
    """What takes a file out of the index. Git wants a name of the length that its objects have."""
    return f"0 {'0' * len(commit)} 0\t{path}\0"


def _by_path(entries: str) -> dict[str, str]:
    return {entry.partition("\t")[2]: f"{entry}\0" for entry in entries.split("\0") if entry}


def _undo(git: Git, journal: Journal, began: int) -> None:
    """Put back what the landing wrote, which would otherwise look like the user's own edits.

    A file is put back only if it was written after `began`, with the commit's own content. A path
    that the user has since committed or staged in another form is left alone. Of the backlog's
    files, only the index entries are put back.
    """
    commit, plans = journal.commit, journal.plans
    before = _entries_before(git, commit)
    staged = before.keys() - _differences(git, commit)
    may_be_written = set(staged)
    if index.has_failed_change(git.directory):
        may_be_written |= before.keys() - _differences(git, "HEAD")
    may_be_written -= plans.keys()
    for path in may_be_written:
        if _was_written(git, commit, path, began):
            (file := git.directory / path).unlink()
            with ignoring("the folder holds more", OSError):
                os.removedirs(file.parent)
    existed = (path for path in may_be_written if int(before[path].split()[0]))
    missing = [p for p in existed if _was_deleted(git.directory / p, 0 if p in staged else began)]
    before |= plans
    if staged or missing:
        _restore(git, "".join(before[path] for path in staged), missing)


def _entries_before(git: Git, commit: str) -> dict[str, str]:
    """The old index entry of each path that the commit changes, where HEAD still has that one.

    That of a new file has the mode 0, which takes it out of the index.
    """
    if not (head := git.resolve("HEAD")):
        return {}
    changed_since = set(git.fields("diff-tree", "-r", "-z", "--name-only", f"{commit}^", head))
    fields = git.fields("diff-tree", "-r", "-z", f"{commit}^", commit)
    changes = zip(fields[1::2], (facts[1:].split() for facts in fields[::2]), strict=True)
    return {
        path: f"{mode} {blob}\t{path}\0"
        for path, (mode, _, blob, *_) in changes
        if path not in changed_since
    }


def _differences(git: Git, commit: str) -> set[str]:
    """The paths at which the index differs from the commit."""
    return set(git.fields("diff-index", "--cached", "-z", "--name-only", commit, "--"))


def _restore(git: Git, entries: str, missing: list[str]) -> None:
    with tempfile.NamedTemporaryFile(buffering=0) as names:
        names.write(os.fsencode("".join(f"{path}\0" for path in missing)))
        reply = index.change(git, "restore", stdin=entries, missing=names.name)
    if reply.status:
        cause = one_line(reply.error) or "finish or abort what git is in the middle of there"
        raise MachineError(f"cannot undo a landing in {git.directory}: {cause}")


def _was_written(git: Git, commit: str, path: str, began: int) -> bool:
    """The end of a file may be missing."""
    file = git.directory / path
    if not (file.is_symlink() or file.is_file()) or file.lstat().st_mtime_ns < began:
        return False
    data = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
    return git.first_bytes(len(data), "cat-file", "--filters", f"{commit}:{path}") == data


def _was_deleted(file: Path, began: int) -> bool:
    folder = next(parent for parent in file.parents if parent.is_dir())
    return not os.path.lexists(file) and folder.stat().st_mtime_ns >= began
