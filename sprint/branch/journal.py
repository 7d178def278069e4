"""The journal of a landing in this repository, by which a crash cannot leave one half done.

A landing changes the files, the index, the branch and the backlog file in turn. The journal is
written first, and whoever holds the repository's lock next finishes or undoes the landing.
"""

from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from sprint.branch import cut_landing, index
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.documents import entry_at
from sprint.branch.landing import Candidate
from sprint.store.endings import Held
from sprint.store.records import HoldKind
from sprint.store.repository import Repository
from sprint.store.stored_sprint import Branch
from sprint.system import descendants, files, ref_locks
from sprint.system.errors import MachineError
from sprint.system.git import Git, literal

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
    files.write_atomically(_file(repo), msgspec.json.encode(journal))
    return journal


def finish(repo: Repository, journal: Journal, *, has_landed: bool = False) -> None:
    """Edit the backlog file if the commit has landed. Otherwise undo what the landing began."""
    checkout = _checkout(journal)
    git = git_for(repo, journal, checkout or repo.root)
    revision = "HEAD" if checkout and journal.new_entry else journal.ref
    is_due = has_landed or git.contains(revision, journal.commit)
    if is_due and journal.edit and Path(journal.edit.file).is_file():
        files.rewrite(Path(journal.edit.file), journal.edit.apply)
    if checkout:
        if not has_landed:
            began = _file(repo).stat().st_mtime_ns
            cut_landing.undo(git, journal.commit, journal.plans, began)
        index.clean_up(checkout)
    _file(repo).unlink()


def repair(repo: Repository) -> None:
    """Finish or undo a landing whose runner died."""
    repo.assert_locked()
    if not _file(repo).exists():
        return
    journal = _read(repo)
    # Stopping its git command would leave the user's files half updated.
    if not descendants.wait_for(journal.marker, _git_process(repo), _WAIT_FOR_GIT):
        raise MachineError(f"git is still landing {journal.commit[:8]}; wait for it, or end it")
    checkout, began = _checkout(journal), _file(repo).stat()
    Git(checkout or repo.root).remove_stale_locks(ref_locks.of_branch(journal.ref), began.st_mtime)
    if checkout:
        index.remove_lock_from_before_boot(checkout, began.st_mtime_ns)
    finish(repo, journal)


def git_for(repo: Repository, journal: Journal, directory: Path) -> Git:
    """Its commands can be found and waited for after the runner has died."""
    on_start = partial(descendants.note, _git_process(repo))
    return Git(directory, {journal.marker: "1"}, on_start=on_start)


def _read(repo: Repository) -> Journal:
    try:
        return msgspec.json.decode(_file(repo).read_bytes(), type=Journal)
    except ValueError:
        raise MachineError(
            f"{_file(repo)} is damaged, so a landing that was cut short cannot be finished; "
            "look for its changes with `git status`, then delete that file"
        ) from None


def _checkout(journal: Journal) -> Path | None:
    is_there = journal.checkout and Path(journal.checkout, ".git").exists()
    return Path(journal.checkout) if is_there else None


def _file(repo: Repository) -> Path:
    return repo.directory / "landing.json"


def _git_process(repo: Repository) -> Path:
    return repo.directory / "landing-process.json"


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
