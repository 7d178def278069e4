"""Commits that change only the backlog."""

import hashlib
import os
import shlex
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from sprint.backlog import editor
from sprint.backlog.model import Item, Key
from sprint.branch import documents, trailers
from sprint.branch.documents import TreeEntry, entry_at
from sprint.branch.landing import Candidate, Landing, require_idle
from sprint.branch.landing_local import LocalLanding
from sprint.branch.landing_push import PushLanding
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_again
from sprint.settings.schema import Settings
from sprint.store.endings import Held, Protected, RefusedPush
from sprint.store.records import HoldKind
from sprint.store.repository import Repository
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.system import files, process
from sprint.system.debug import ignoring, log
from sprint.system.git import Git
from sprint.system.patterns import regex
from sprint.system.text import one_line

Contents = Mapping[str, bytes | None]  # by path; None for a file that is deleted

_SIGNING_TIMEOUT = 60
_PROTECTED = regex(r"GH006|[Pp]rotected branch|through a pull request")
_COMMITTED_LATER = "the file is what counts, and it is committed with a later edit"


def direct_landing(sprint: StoredSprint, settings: Settings) -> Landing:
    """Return the landing that puts a commit straight on the branch."""
    return PushLanding(sprint) if settings.remote else LocalLanding(sprint)


def commit_saved_edits(sprint: StoredSprint, view: View) -> View:
    """Commit what the user has saved in the backlog, on its own. Returns the view after that."""
    message = message_for("save edits", CommitOutcome.EDITED)
    while commit_files(sprint, view, _as_saved(sprint.repo, view), message) is not None:
        view = read_again(sprint, view)
    return view


def edit(sprint: StoredSprint, view: View, change: Callable[[bytes], bytes], message: str) -> View:
    """Change the view's chosen file, and commit that if it is tracked. Returns the view after."""
    sprint.repo.assert_locked()
    view.require_free_branch()
    path = view.document.path
    if file := view.document.file:
        require_idle(view.branch.checkout if path else None)
        with ignoring(_COMMITTED_LATER, Held):
            view = commit_saved_edits(sprint, view)
        files.rewrite(file, change)
        view = read_again(sprint, view)
        if path:
            with ignoring(_COMMITTED_LATER, Held):
                commit_files(sprint, view, {path: view.document.data}, message)
    elif not path:
        if change(view.document.data) != view.document.data:
            raise Protected("the item is in the shared state")
    elif commit_files(sprint, view, {path: change(view.document.data)}, message) is False:
        return edit(sprint, read_again(sprint, view), change, message)
    return read_again(sprint, view)


def park(sprint: StoredSprint, view: View, item: Item, note: str) -> View:
    def add_note(data: bytes, item: Item) -> bytes:
        return editor.park(data, item, note) if item.is_wanted else data

    view = view.at(item.file)
    message = message_about(item, "park", CommitOutcome.PARKED, note)
    return edit(sprint, view, change_to(view, item.key, add_note), message)


def unpark(sprint: StoredSprint, view: View, item: Item, answer: str) -> View:
    view = view.at(item.file)
    message = message_about(item, "reopen", CommitOutcome.REOPENED, answer)
    return edit(sprint, view, change_to(view, item.key, editor.unpark), message)


def change_to(
    view: View, key: Key, change: Callable[[bytes, Item], bytes]
) -> Callable[[bytes], bytes]:
    """Return a change to one item, wherever that is in the bytes it is given."""

    def apply(data: bytes) -> bytes:
        item = view.read(data).find(view.backlog.key_in_file(key))
        return change(data, item) if item else data

    return apply


def message_for(change: str, outcome: CommitOutcome) -> str:
    return trailers.compose(change, "", {trailers.OUTCOME: outcome})


def message_about(item: Item, verb: str, outcome: CommitOutcome, body: str) -> str:
    found = {trailers.ITEM: item.name, trailers.ITEM_ID: item.key.id, trailers.OUTCOME: outcome}
    return trailers.compose(f"{verb} {item.name}", body, found)


def _as_saved(repo: Repository, view: View) -> Contents:
    """The backlog's tracked files as they are on disk. A renamed plan is gone from its old name."""
    saved = {each.path: each.data for each in view.documents if each.path and each.file}
    if not view.rules.is_folder:
        return saved
    deleted = documents.deleted_plans(repo, view.branch, view.settings.backlog)
    return {**saved, **dict.fromkeys(deleted)}


def commit_files(sprint: StoredSprint, view: View, contents: Contents, message: str) -> bool | None:
    """Commit these files. Returns whether the commit landed, or None if nothing had changed.

    This is plumbing, since hooks in the user's checkout might stash or reformat their work.
    """
    sprint.repo.assert_locked()
    branch = view.branch
    entries = {path: _new_entry(sprint.repo, branch, path, data) for path, data in contents.items()}
    changed = {path: entry for path, entry in entries.items() if entry}
    if not changed:
        return None
    if branch.remote and sprint.state.progress.get().is_protected:
        raise Protected(f"{branch.label} is protected; `sprint resume` tries it again")
    listing = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in changed.items())
    with tempfile.TemporaryDirectory() as folder:
        git = sprint.git.with_env({"GIT_INDEX_FILE": str(Path(folder, "index"))})
        git("read-tree", branch.tip)
        git("update-index", "-z", "--index-info", stdin=os.fsencode(listing))
        tree = git("write-tree")
    subject, _, rest = message.partition("\n")
    subject = one_line(view.settings.backlog_prefix + subject, trailers.SUBJECT_WIDTH)
    message = trailers.with_name(f"{subject}\n{rest}", sprint.name)
    commit = commit_tree(sprint.repo, tree, [branch.tip], message)
    candidate = Candidate(commit, branch.tip, [*changed])
    try:
        return direct_landing(sprint, view.settings).move_branch(branch, candidate)
    except RefusedPush as refusal:
        has_requests = view.settings.land == "pr"
        if _PROTECTED.search(refusal.output) or (has_requests and "declined" in refusal.output):
            sprint.state.progress.set_protected(is_protected=True)
            raise Protected(refusal.reason) from None
        raise


def _new_entry(repo: Repository, branch: Branch, path: str, data: bytes | None) -> TreeEntry | None:
    """Store the data in git and return its entry, unless the branch has the same already."""
    old = entry_at(repo.root, branch.tip, path) or TreeEntry("100644", "")
    if data is None:
        return TreeEntry("0", old.blob)  # which takes it out of the index
    sha1 = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
    if old.blob == sha1.hexdigest():  # git's name for it in most repositories, without asking git
        return None
    filters = f"--path={path}" if branch.checkout else "--no-filters"
    blob = Git(branch.checkout or repo.root)("hash-object", "-w", "--stdin", filters, stdin=data)
    return None if blob == old.blob else TreeEntry(old.mode, blob)


def commit_tree(
    repo: Repository, tree: str, parents: list[str], message: str, *, may_sign: bool = True
) -> str:
    """Make a commit, signed if git's settings say so. `may_sign` is False if they are silent."""
    on_parents = [word for parent in parents for word in ("-p", parent)]
    signs = may_sign and repo.git.setting("--type=bool", "commit.gpgSign") == "true"
    if not signs:
        reply = repo.git.run("commit-tree", *on_parents, tree, stdin=message.encode())
        if reply.status:
            reason = f"`git commit-tree` exited {reply.status}: {one_line(reply.error, 300)}"
            raise Held(HoldKind.LANDING, reason)
        return reply.text
    argv = ["git", "commit-tree", "-S", *on_parents, tree]
    command = process.Command(argv, repo.root, os.environ, message.encode())
    log("%s (in %s)", shlex.join(argv), repo.root)
    ending, commit, error = process.capture(command, _SIGNING_TIMEOUT)
    if not ending.ok:
        raise Held(HoldKind.LANDING, f"`git commit-tree` {ending}: {one_line(error, 300)}")
    return commit.strip()
