"""Settle: keep the work, record the outcome, blame the right party and release the claim."""

from datetime import datetime
from pathlib import Path

from sprint.branch import followups, local_landing
from sprint.branch.view import look
from sprint.planning import budget, holds
from sprint.planning.completion import ask, take_stock
from sprint.planning.readiness import limit_on
from sprint.remote import sharing
from sprint.settings import config
from sprint.settings.config import Settings
from sprint.store.claims import Worker
from sprint.store.endings import Conflicted, Crashed, Done, Ending, Failed, Held, Landed, Parked
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Hold, Standing
from sprint.system.errors import MachineError, SprintError
from sprint.system.secrets import Secrets
from sprint.system.text import count, one_line
from sprint.workspace.worktree import Worktree

_FREE_CONFLICTS = 10


def settle(
    project: Project, worker: Worker, record: FiringRecord, ending: Ending, secrets: Secrets
) -> None:
    with sharing.in_step(project):
        try:
            ending = _second_look(project, record, ending, worker)
            record_ending(project, worker, record, ending, secrets)
        except (MachineError, OSError):  # the claim stays, and a later firing recovers it
            if full := holds.for_full_disk(project):
                worker.excuse()
                raise MachineError(full.reason) from None
            raise
        release(project, worker)
        try:
            followups.add_to_backlog(project, record)
            if record.reverts or not record.loop:
                take_stock(project, look(project))
        except SprintError as error:  # the firing's outcome stands, whatever is wrong by now
            with project.state.changing() as standing:
                project.announce_change(standing, "error", str(error))


def release(project: Project, worker: Worker) -> None:
    Worktree(project, Path(worker.claim.worktree)).take_back()
    worker.release()


def work_ref(firing_id: int) -> str:
    return f"refs/sprint/work/{firing_id}"


def record_ending(
    project: Project, worker: Worker | None, record: FiringRecord, ending: Ending, secrets: Secrets
) -> None:
    """A firing of another clone has no worker here."""
    record.outcome, record.finished = ending.outcome, project.clock()
    record.reason, record.output = (
        one_line(secrets.mask(ending.reason), 600),
        secrets.mask(ending.output),
    )
    if isinstance(ending, Conflicted | Parked | Done) or ending.outcome == "failed":
        record.finished_work = False
    if worker and not isinstance(ending, Landed):
        is_masked = record.work or not isinstance(ending, Crashed)  # by the runner that knew all
        _keep_work(project, worker, record, secrets)
        if is_masked:
            sharing.keep_work(project, record)
    with project.state.changing() as standing:
        standing.highest_id = max(standing.highest_id, record.id)
        settings = config.parse(standing.settings)
        project.state.save_firing(record)  # the budget counts it
        if isinstance(ending, Held):
            ending.hold.reason = record.reason
            _hold(project, standing, settings, ending)
        elif standing.hold and _got_past(standing.hold, record, project.clock()):
            standing.hold = None
        if isinstance(ending, Landed | Done):
            _credit(project, standing, record, worker.claim.parent if worker else "")
        elif record.loop:
            _charge_errand(project, record)
        elif note := _charge(project, standing, settings, record, ending):
            record.outcome = "crashed" if record.outcome == "crashed" else "parked"
            ask(project, standing, record.item_id, record.item, f"{note} (firing {record.id})")
        project.state.save_firing(record)


def _got_past(hold: Hold, record: FiringRecord, now: datetime) -> bool:
    """A firing that began after the hold and met no such thing shows that its cause is gone."""
    could_tell = record.outcome != "cancelled" and (record.agent or record.commit)
    is_anothers = not holds.binds_here(hold) and hold.until and hold.until > now
    return bool(could_tell) and not is_anothers and record.id > hold.after


def _second_look(project: Project, record: FiringRecord, ending: Ending, worker: Worker) -> Ending:
    """An error in the middle of a landing, or on a full disk, is not what it first seems."""
    if isinstance(ending, Held) and (candidate := worker.claim.candidate):
        local_landing.repair(project)
        if project.git.contains(project.state.standing().ref, candidate):
            record.commit = candidate
            return Landed()
    if isinstance(ending, Failed) and (hold := holds.for_full_disk(project)):
        return Held(hold.kind, hold.reason, ending.output)
    return ending


def _keep_work(project: Project, worker: Worker, record: FiringRecord, secrets: Secrets) -> None:
    worktree = Worktree(project, Path(worker.claim.worktree), worker.claim.marker)
    if worktree.is_lent and not record.work:
        try:
            record.work = worktree.snapshot(f"Work of firing {record.id}", secrets)
        except (MachineError, OSError):
            if holds.for_full_disk(project):
                raise
            record.reason += f"; its files are in {worktree.set_aside(f'firing-{record.id}')}"
    if record.work and not record.already_done and not _has_changes(project, record.work):
        record.work, record.finished_work = "", False
    if record.work:
        # Only this firing writes its ref, so a lock on it can only be a dead runner's.
        Path(project.common, f"{work_ref(record.id)}.lock").unlink(missing_ok=True)
        project.git("update-ref", work_ref(record.id), record.work)


def _has_changes(project: Project, work: str) -> bool:
    return project.git.run("diff-tree", "--quiet", f"{work}^", work).status == 1


def _hold(project: Project, standing: Standing, settings: Settings, held: Held) -> None:
    if held.hold.kind != "limit":
        holds.place(project, standing, held.hold)
    elif not limit_on(project, standing, held.agent):
        # A limit binds one agent. The sprint is held only when no other can stand in.
        limit = holds.with_back_off(held.hold, standing.limits.get(held.agent), project.clock())
        standing.limits[held.agent] = limit
        if not settings.fallback or limit_on(project, standing, settings.fallback):
            holds.note(project, standing, limit)
        elif not limit.repeats:
            text = f"{holds.describe(limit)}; {settings.fallback} stands in"
            project.announce(standing, "fallback", text)


def _credit(project: Project, standing: Standing, record: FiringRecord, parent: str) -> None:
    if not record.loop:
        standing.parked_in_a_row = 0
    if not limit_on(project, standing, record.agent):
        standing.limits.pop(record.agent, None)
    if record.commit and standing.scanned == parent and not record.reverts:
        standing.scanned = record.commit  # spares the next firing a look at the log
        project.state.save_landing(record.item_id, record.id, record.commit)
    with project.state.changing_item(record.item_id) as memory:
        memory.attempts, memory.conflicts, memory.answers = 0, 0, []
        memory.counted_from = record.id + 1
        memory.request = "" if record.loop else record.pull_request
    if record.pull_request:
        project.announce(standing, "pull-request", f"{record.item}: {record.pull_request}")
    standing.requests += record.requests
    for text in record.followups:
        project.announce(standing, "followup", f"{record.item} proposes: {text}")


def _charge_errand(project: Project, record: FiringRecord) -> None:
    """An errand has no attempts, and each of its firings has the whole of `budget.item`."""
    if not record.finished_work:
        with project.state.changing_item(record.item_id) as memory:
            memory.counted_from = record.id + 1


def _charge(
    project: Project, standing: Standing, settings: Settings, record: FiringRecord, ending: Ending
) -> str:
    """Charge the item for what is its own fault. Returns the reason to park it, if there is one."""
    if isinstance(ending, Parked):
        return record.reason
    with project.state.changing_item(record.item_id) as memory:
        memory.conflicts += isinstance(ending, Conflicted)
        overused = isinstance(ending, Conflicted) and memory.conflicts > _FREE_CONFLICTS
        memory.attempts += isinstance(ending, Failed) or overused
    if memory.attempts >= settings.attempts:
        standing.parked_in_a_row += 1
        return (
            f"{count(memory.attempts, 'attempt')} failed; the last: {one_line(record.reason, 400)}"
        )
    accounts = budget.item_account(project, settings.budget, record.item_id)
    return "" if record.finished_work else "".join(account.spent for account in accounts)
