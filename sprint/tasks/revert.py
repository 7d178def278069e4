"""Rejecting a landing: its commit is reverted through the gate, and its item is unticked."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from sprint.branch import deliveries, landing_log, trailers
from sprint.branch.backlog_edit import BacklogEdit
from sprint.branch.documents import entry_at
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_view, read_view_to_land
from sprint.firing.context import Firing
from sprint.firing.task import Task, Work
from sprint.planning import holds
from sprint.planning.assignment import Idle, assign_task
from sprint.planning.next_step import update_and_plan
from sprint.store.claims import live_claims
from sprint.store.endings import Cancelled
from sprint.store.records import FiringRecord, TaskKind, loop_key
from sprint.store.repository import Repository
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.system.closing_words import disarmed
from sprint.system.errors import SprintError, suggest
from sprint.system.git import literal
from sprint.system.text import one_line


class _Landed(NamedTuple):
    firing_id: int
    commit: str
    item: str
    item_id: str


def choose_revert(sprint: StoredSprint, wanted: int | str, why: str) -> Task | Idle:
    """A person asked for it, so a pause or a hold on the backlog does not stop it."""
    if hold := holds.for_remote(sprint.repo):
        return Idle.held(hold)
    view = read_view(sprint)
    landing_log.catch_up(sprint, view.branch.tip)
    _refuse_open_request(sprint, wanted)
    if isinstance(wanted, int):
        _refuse_other_sprints(sprint, wanted)
    landed = _squashed_without_trailers(sprint, wanted) or _landing(sprint.repo, view, wanted)
    _refuse_other_sprints(sprint, firing_id := landed.firing_id)
    task = RevertTask(sprint, view, landed, why)
    if any(claim.loop == task.loop for claim in live_claims(sprint.repo)):
        raise SprintError(f"firing {firing_id} is being rejected already; see `sprint status`")
    hold = view.busy_hold() or holds.for_full_disk(sprint.repo)
    return Idle.held(hold) if hold else task


def _refuse_open_request(sprint: StoredSprint, wanted: int | str) -> None:
    for item_id, item_record in deliveries.pending(sprint).items():
        if _delivery(sprint, item_id, wanted) and deliveries.is_open(item_record):
            advice = f'close that, or have it revised with `sprint tell {item_id} "TEXT"`'
            raise SprintError(f"{wanted} still waits in {item_record.request}; {advice}")


def _squashed_without_trailers(sprint: StoredSprint, wanted: int | str) -> _Landed | None:
    """A squash on the forge may keep only the request's title. Then the forge names the commit."""
    for item_id, item_record in sprint.state.items(having="merged_as").items():
        commit = deliveries.only_commit(item_record)
        if commit and (record := _delivery(sprint, item_id, wanted)):
            return _Landed(record.id, commit, record.item, item_id)
    return None


def _delivery(sprint: StoredSprint, item_id: str, wanted: int | str) -> FiringRecord | None:
    """The item's last firing that went to a pull request, of those with this ID or name."""
    delivered = (x for x in reversed(sprint.state.firings_of(item_id)) if x.pull_request)
    return next((x for x in delivered if wanted in (x.id, x.item, x.item_id)), None)


def _refuse_other_sprints(sprint: StoredSprint, firing_id: int) -> None:
    """Only the sprint that built an item has the plan in which to reopen it."""
    record = sprint.repo.state.firing(firing_id)
    if not record or (owner := sprint.sibling(record.sprint)).name == sprint.name:
        return
    name = owner.branch_name
    is_live = any(each.name == owner.name for each in sprint.all_live())
    first = "" if is_live else f"`sprint new {name}` to take that up again, and then "
    raise SprintError(
        f"firing {firing_id} belongs to the sprint {name}; "
        f"run {first}`sprint -s {name} reject {firing_id} -m WHY`"
    )


class RevertTask(Task):
    kind = TaskKind.REVERT
    is_screened = False

    def __init__(self, sprint: StoredSprint, view: View, landed: _Landed, why: str) -> None:
        self.reverts, self._commit, self._item_name, self._item_id = landed
        self._why = why
        item = view.backlog.with_id(self._item_id)
        view = view.at(item.file) if item else view
        self._ticked = _ticked_lines(sprint.repo, view, self._commit)
        self.loop = f"reject-{self.reverts}"
        assignment = assign_task(sprint, view, f"reject {self._item_name}", loop_key(self.loop))
        super().__init__(sprint, assignment)

    def work(self, firing: Firing) -> Work:
        return Work(commit=_reverse_commit(self.sprint.repo, self.assignment.view, self._commit))

    def accept(self, firing: Firing, changes: dict[str, str]) -> bool:
        return True  # even with no change to files, the item must be unticked

    def view_if_wanted(self, branch: Branch) -> View:
        view = read_view_to_land(self.sprint, branch, self.assignment.view.settings)
        if rejection_of(self.sprint.repo, view, self.reverts):
            raise Cancelled("another clone has rejected it meanwhile")
        return view.at(self.assignment.view.document.name)

    def backlog_edit(self, view: View) -> BacklogEdit | None:
        item = self.assignment.view.backlog.with_id(self._item_id)
        return BacklogEdit.of(view, item.key, untick=self._ticked) if item else None

    def commit_message(self, firing: Firing) -> str:
        values = {
            trailers.FIRING: firing.record.id,
            trailers.ITEM: self._item_name,
            trailers.ITEM_ID: self._item_id,
            trailers.OUTCOME: CommitOutcome.REJECTED,
            trailers.REVERTS: self.reverts,
            trailers.REASON: firing.secrets.mask(self._why),
        }
        message = trailers.compose(f"revert: {self._item_name}", "", values)
        subject, _, rest = message.partition("\n\n")
        return f"{subject}\n\nThis reverts commit {self._commit}.\n\n{rest}"

    def finish(self, record: FiringRecord) -> None:
        """A revert in a pull request reopens the item once it is merged."""
        if record.pull_request:
            with self.sprint.state.changing_item(self._item_id) as item_record:
                item_record.rejection, item_record.revert_request = self._why, record.pull_request
        elif record.commit:
            with self.sprint.state.changing_item(self._item_id) as item_record:
                item_record.merged = False  # a tick that is in the shared state
        update_and_plan(self.sprint, read_view(self.sprint))


def rejection_of(repo: Repository, view: View, firing_id: int) -> str:
    return "".join(_commits_with(repo, view, trailers.REVERTS, firing_id))[:8]


def _commits_with(
    repo: Repository, view: View, trailer: str, value: int | str
) -> dict[str, dict[str, str]]:
    """Newest first. A text is a basic regular expression."""
    options = ("-z", "--no-show-signature", "--basic-regexp", f"--grep=^{trailer}: {value}$")
    log = repo.git.fields("log", *options, f"--format=%H%n{trailers.FORMAT}", view.branch.tip, "--")
    return {entry.partition("\n")[0]: trailers.parse(entry) for entry in log}


def _landing_named(repo: Repository, view: View, name: str) -> int:
    """The latest landing, not yet rejected, of the item or loop with this name or ID."""
    log = _commits_with(repo, view, trailers.FIRING, ".*").values()
    rejected = {found.get(trailers.REVERTS) for found in log}
    landed = [found for found in log if found.get(trailers.OUTCOME) == CommitOutcome.LANDED]
    keys = (trailers.ITEM, trailers.ITEM_ID, trailers.LOOP)
    spellings = {name.casefold(), disarmed(name).casefold()}
    named = [x for x in landed if spellings & {x.get(key, "").casefold() for key in keys}]
    if not (name and named):
        names = [found.get(trailers.ITEM, "") for found in landed[:20]]
        fix = suggest(name, names) if names else "nothing has landed"
        raise SprintError(f"no landing on {view.branch.name} is called {name!r}; {fix}")
    standing = [found for found in named if found.get(trailers.FIRING) not in rejected] or named[:1]
    latest = {x.get(trailers.ITEM_ID): trailers.firing_id(x) or 0 for x in reversed(standing)}
    if len(latest) > 1:
        firings = one_line(", ".join(map(str, latest.values())), 100)
        raise SprintError(f"{name!r} is the name of firings {firings}; give the ID instead")
    return max(latest.values())


def _landing(repo: Repository, view: View, wanted: int | str) -> _Landed:
    firing_id = wanted if isinstance(wanted, int) else _landing_named(repo, view, wanted)
    if commit := rejection_of(repo, view, firing_id):
        raise SprintError(f"firing {firing_id} is rejected already, by commit {commit}")
    for commit, found in _commits_with(repo, view, trailers.FIRING, firing_id).items():
        if found.get(trailers.OUTCOME) == CommitOutcome.LANDED:
            names = found.get(trailers.ITEM, ""), found.get(trailers.ITEM_ID, "")
            return _Landed(firing_id, commit, *names)
    raise SprintError(
        f"firing {firing_id} has no landing on {view.branch.name}; `sprint report` lists them"
    )


def _ticked_lines(repo: Repository, view: View, commit: str) -> list[str]:
    """So that boxes which were ticked before the landing stay so."""
    if not view.document.path:
        return []
    patch = repo.git("diff-tree", "-p", "-U0", commit, "--", literal(view.document.path))
    return [line[1:].strip() for line in patch.splitlines() if line.startswith("+")]


def _reverse_commit(repo: Repository, view: View, commit: str) -> str:
    """A commit on top of the landing that undoes it, apart from the backlog."""
    with tempfile.TemporaryDirectory() as folder:
        git = repo.git.with_env({"GIT_INDEX_FILE": str(Path(folder, "index"))})
        git("read-tree", f"{commit}^")
        if entry := (path := view.document.path) and entry_at(repo.root, commit, path):
            git("update-index", "--add", "--cacheinfo", entry.mode, entry.blob, path)
        return git("commit-tree", "-p", commit, "-m", f"Undo {commit}", git("write-tree"))
