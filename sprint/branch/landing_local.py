"""Landing on a branch of this repository, which the user may have checked out and be editing."""

from sprint.branch import index, journal, uncommitted
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.journal import Journal
from sprint.branch.landing import Landing, refusal
from sprint.branch.view import View
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Ending, Held, InTheWay
from sprint.store.project import Branch
from sprint.store.records import HoldKind
from sprint.system.git import Git, Reply

_FAST_FORWARD = (
    *("merge", "--ff-only", "--quiet", "--no-stat"),
    *("--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures"),
)


class LocalLanding(Landing):
    def refresh(self) -> None:
        journal.repair(self.project)

    def move_branch(self, view: View, commit: str, edit: BacklogEdit | None = None) -> bool:
        project, branch = self.project, view.branch
        entry = journal.begin(project, view, commit, edit)
        git = journal.git_for(project, entry, branch.checkout or project.root)
        if branch.checkout:
            reply = _fast_forward(git, view, entry)
        else:
            reply = git.run("update-ref", "-m", "sprint: land", branch.ref, commit, branch.tip)
        after = project.branch()
        arrived = after.tip == commit or project.git.contains(after.tip, commit)
        if after.tip == commit and after.checkout and not branch.checkout:
            arrived = _update_files_after_switch(Git(after.checkout), branch, commit)
        merged_here = not reply.status and branch.checkout
        previous = git.resolve("ORIG_HEAD") if merged_here else ""
        went_astray = merged_here and not arrived and _move_head(git, commit, previous)
        journal.finish(project, entry, has_landed=arrived and after.checkout == branch.checkout)
        is_undone = went_astray and _move_files(git, commit, previous)
        if merged_here and not (is_undone or (arrived and previous == branch.tip)):
            warning = f"{branch.checkout} changed branch or tip just as {commit[:8]} landed in it"
            project.announce(MessageKind.WARNING, f"{warning}; check `git reflog`")
        if not arrived and after == branch:
            raise _why_refused(git, view, commit, reply)
        return arrived


def _update_files_after_switch(git: Git, branch: Branch, commit: str) -> bool:
    """The user checked the branch out just as it moved, so their next commit would undo ours."""
    return _move_files(git, branch.tip, commit) or not _move_head(git, commit, branch.tip)


def _move_head(git: Git, old: str, new: str) -> bool:
    return not git.run("update-ref", "-m", "sprint: undo a landing", "HEAD", new, old).status


def _move_files(git: Git, old: str, new: str) -> bool:
    """As `git switch` would: uncommitted edits stay, and one that is in the way stops it."""
    refresh = ("update-index", "-q", "--refresh")
    return not index.change(git, refresh, ("read-tree", "-m", "-u", old, new)).status


def _fast_forward(git: Git, view: View, entry: Journal) -> Reply:
    """Git leaves the backlog file alone, edited or not, if its index entry is the new one."""
    git = git.with_options("-c", f"branch.{view.branch.name}.mergeOptions=")
    commands = [index.SET_ENTRIES] * bool(entry.new_entry) + [(*_FAST_FORWARD, entry.commit)]
    return index.change(git, *commands, stdin=entry.new_entry)


def _changed(git: Git, view: View, commit: str) -> list[str]:
    paths = git.fields("diff-tree", "-r", "-z", "--name-only", view.branch.tip, commit)
    return [path for path in paths if path != view.document.path]


def _why_refused(git: Git, view: View, commit: str, reply: Reply) -> Ending:
    if reply.was_killed:
        return Held(HoldKind.MACHINE, f"git was killed as it moved {view.branch.label}")
    checkout, changed = view.branch.checkout, _changed(git, view, commit)
    if checkout and (paths := uncommitted.among(checkout, changed)):
        return InTheWay(f"landing would overwrite {uncommitted.describe(checkout, paths)}", paths)
    return Held(HoldKind.LANDING, refusal(view.branch, reply.error), reply.error)
