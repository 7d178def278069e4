"""Commits that change only the backlog. Call these under the project's lock."""

import hashlib
import os
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

from sprint.backlog import editor
from sprint.backlog.model import Item, Key
from sprint.branch import trailers
from sprint.branch.documents import Entry, entry_at
from sprint.branch.landing_choice import landing_for
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_again
from sprint.store.endings import Held
from sprint.store.project import Project
from sprint.store.records import HoldKind
from sprint.system import files, process
from sprint.system.debug import ignoring, log
from sprint.system.git import Git
from sprint.system.text import one_line

_SIGNING_TIMEOUT = 60
_COMMITTED_LATER = "the file is what counts, and it is committed with a later edit"


def commit_saved_edits(project: Project, view: View) -> View:
    """Commit what the user has saved in the backlog, on its own. Returns the view after that."""
    message = trailers.compose(
        "chore(backlog): save edits", "", {trailers.OUTCOME: CommitOutcome.EDITED}
    )
    for name in [each.name for each in view.documents if each.path and each.file]:
        while (one := view.at(name)).document.path:
            if _commit(project, one, one.document.data, message) is None:
                break
            view = read_again(project, view)
    return view


def edit(project: Project, view: View, change: Callable[[bytes], bytes], message: str) -> View:
    """Change the view's chosen file, and commit that if it is tracked. Returns the view after."""
    view.require_free_branch()
    if file := view.document.file:
        with ignoring(_COMMITTED_LATER, Held):
            view = commit_saved_edits(project, view)
        files.rewrite(file, change)
        view = read_again(project, view)
        if view.document.path:
            with ignoring(_COMMITTED_LATER, Held):
                _commit(project, view, view.document.data, message)
    elif _commit(project, view, change(view.document.data), message) is False:
        return edit(project, read_again(project, view), change, message)
    return read_again(project, view)


def park(project: Project, view: View, item: Item, note: str) -> View:
    def add_note(data: bytes, item: Item) -> bytes:
        return editor.park(data, item, note) if item.is_wanted else data

    view = view.at(item.file)
    return edit(
        project,
        view,
        change_to(view, item.key, add_note),
        message_about(item, "park", CommitOutcome.PARKED, note),
    )


def unpark(project: Project, view: View, item: Item, answer: str) -> View:
    view, message = (
        view.at(item.file),
        message_about(item, "reopen", CommitOutcome.REOPENED, answer),
    )
    return edit(project, view, change_to(view, item.key, editor.unpark), message)


def change_to(
    view: View, key: Key, change: Callable[[bytes, Item], bytes]
) -> Callable[[bytes], bytes]:
    """A change to one item, wherever that is in the bytes it is given."""
    return lambda data: change(data, item) if (item := view.read(data).find(key)) else data


def message_about(item: Item, verb: str, outcome: CommitOutcome, body: str) -> str:
    found = {trailers.ITEM: item.name, trailers.ITEM_ID: item.key.id, trailers.OUTCOME: outcome}
    return trailers.compose(f"chore(backlog): {verb} {item.name}", body, found)


def _commit(project: Project, view: View, data: bytes, message: str) -> bool | None:
    """Whether the commit landed; None if there was nothing to commit.

    This is plumbing, since hooks in the user's checkout might stash or reformat their work.
    """
    path = view.document.path
    old = entry_at(project.root, view.branch.tip, path) or Entry("100644", "")
    if old.blob == _sha1_blob(data):
        return None
    git = Git(view.branch.checkout or project.root)
    filters = f"--path={path}" if view.document.file else "--no-filters"
    blob = git("hash-object", "-w", "--stdin", filters, stdin=data)
    if blob == old.blob:
        return None
    with tempfile.TemporaryDirectory() as folder:
        git = git.with_env({"GIT_INDEX_FILE": str(Path(folder, "index"))})
        git("read-tree", view.branch.tip)
        git("update-index", "--add", "--cacheinfo", old.mode, blob, path)
        tree = git("write-tree")
    commit = commit_tree(project, tree, view.branch.tip, message)
    return landing_for(project, view.settings).move_branch(view, commit)


def commit_tree(project: Project, tree: str, parent: str, message: str) -> str:
    signing = ["-S"] if project.git.setting("--type=bool", "commit.gpgSign") == "true" else []
    argv = ["git", "commit-tree", *signing, "-p", parent, tree]
    command = process.Command(argv, project.root, os.environ, message.encode())
    log("%s (in %s)", shlex.join(argv), project.root)
    ending, commit, error = process.capture(command, _SIGNING_TIMEOUT)
    if not ending.ok:
        raise Held(HoldKind.LANDING, f"`git commit-tree` {ending}: {one_line(error, 300)}")
    return commit.strip()


def _sha1_blob(data: bytes) -> str:
    """What git calls these bytes in most repositories, which spares asking it."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
