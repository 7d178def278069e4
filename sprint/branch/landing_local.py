"""Landing on a branch of this repository, which the user may have checked out and be editing."""

import time

from sprint.branch import index, journal, uncommitted
from sprint.branch.journal import Journal
from sprint.branch.landing import Candidate, Landing, refusal, require_idle
from sprint.store.endings import Ending, Held, InTheWay
from sprint.store.records import HoldKind
from sprint.store.stored_sprint import Branch
from sprint.system import ref_locks
from sprint.system.git import Git, Reply


class LocalLanding(Landing):
    def refresh(self) -> None:
        journal.repair(self.sprint.repo)

    def move_branch(self, branch: Branch, candidate: Candidate) -> bool:
        sprint, commit = self.sprint, candidate.commit
        require_idle(branch.checkout)
        entry = journal.begin(sprint.repo, branch, candidate)
        git = journal.git_for(sprint.repo, entry, branch.checkout or sprint.repo.root)
        if branch.checkout:
            reply = _fast_forward(git, branch, entry)
        else:
            reply = git.run("update-ref", "-m", "sprint: land", branch.ref, commit, branch.tip)
        after = sprint.branch()
        arrived = after.tip == commit or sprint.git.contains(after.tip, commit)
        if after.tip == commit and after.checkout and not branch.checkout:
            arrived = _update_files_after_switch(Git(after.checkout), branch, commit)
        journal.finish(sprint.repo, entry, has_landed=arrived and after.checkout == branch.checkout)
        if not arrived and after == branch:
            raise _why_refused(git, branch, entry, reply)
        return arrived


def _fast_forward(git: Git, branch: Branch, entry: Journal) -> Reply:
    """Move the checkout's files and index to the commit, and then its branch.

    `git commit` reads HEAD and the index before it takes the lock, so in the other order it could
    put the old files on top of our commit.
    """
    if uncommitted.would_be_lost(git, uncommitted.changes(git, branch.tip, entry.commit)):
        return Reply(1, b"", "it would overwrite or delete a file that is not committed")
    began = time.time()
    reply = index.change(
        git, "land", stdin=entry.new_entry, ref=branch.ref, old=branch.tip, new=entry.commit
    )
    if reply.was_killed:
        git.remove_stale_locks(ref_locks.of_branch(branch.ref), began)
    return reply


def _update_files_after_switch(git: Git, branch: Branch, commit: str) -> bool:
    """Update a checkout made just as the branch moved, whose next commit would undo ours."""
    reply = index.change(git, "move-files", old=branch.tip, new=commit)
    index.clean_up(git.directory)
    undo = ("update-ref", "-m", "sprint: undo a landing", "HEAD", branch.tip, commit)
    return not reply.status or bool(git.run(*undo).status)


def _why_refused(git: Git, branch: Branch, entry: Journal, reply: Reply) -> Ending:
    if reply.was_killed:
        return Held(HoldKind.MACHINE, f"git was killed as it moved {branch.label}")
    checkout = branch.checkout
    changed = uncommitted.changes(git, branch.tip, entry.commit).paths
    if checkout and (paths := uncommitted.among(checkout, changed - entry.plans.keys())):
        return InTheWay(f"landing would overwrite {uncommitted.describe(checkout, paths)}", paths)
    error = reply.error or "the checkout was in use at that moment"
    return Held(HoldKind.LANDING, refusal(branch, error), reply.error)
