"""Settle: keep the work, record the outcome, and release the claim."""

from pathlib import Path

from sprint.branch import journal, landing_log
from sprint.firing.context import Firing
from sprint.firing.work import keep_under_ref
from sprint.planning import blame, continuing, holds
from sprint.remote import sharing
from sprint.settings.message_kinds import MessageKind
from sprint.store.claims import Worker
from sprint.store.endings import Crashed, Edited, Ending, Failed, FailedGate, Held, Landed, Parked
from sprint.store.records import FiringRecord, Outcome, gate_ref, work_ref
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import log
from sprint.system.errors import MachineError, SprintError
from sprint.system.secrets import Secrets
from sprint.system.text import one_line
from sprint.workspace import snapshot
from sprint.workspace.sandbox import refusals
from sprint.workspace.workspace import Workspace


def settle(firing: Firing, ending: Ending) -> None:
    sprint, worker, record = firing.sprint, firing.worker, firing.record
    with sharing.synced(sprint):
        try:
            record_ending(sprint, worker, record, _true_ending(firing, ending), firing.secrets)
        except (MachineError, OSError):  # the claim stays, and a later firing recovers it
            if full := holds.for_full_disk(sprint.repo):
                worker.mark_disk_full()
                raise MachineError(full.reason) from None
            raise
        release(sprint.repo, worker, discard=firing.stopped_a_command)
        try:
            firing.task.finish(record)
        except SprintError as error:  # the firing's outcome stands, whatever is wrong by now
            sprint.repo.announce_change(MessageKind.ERROR, str(error))


def release(repo: Repository, worker: Worker, *, discard: bool) -> None:
    """Free the worker and delete the firing's spare refs.

    `discard` deletes the workspace too, since a stopped command may have left a container running.
    """
    workspace = Workspace(repo, Path(worker.claim.workspace))
    snapshot.end(workspace)
    if discard:
        workspace.discard()
    record = repo.state.firing(firing_id := worker.claim.firing)
    deletions = f"delete {gate_ref(firing_id)}\n"
    if not (record and record.work) or record.outcome == Outcome.LANDED:
        deletions += f"delete {work_ref(firing_id)}\n"
    repo.git.run("update-ref", "--stdin", stdin=deletions.encode())
    worker.release()


def record_ending(
    sprint: StoredSprint,
    worker: Worker | None,
    record: FiringRecord,
    ending: Ending,
    secrets: Secrets,
) -> None:
    """Store the outcome, keep the work and charge for it. Another clone's has no worker here."""
    record.commit = ending.commit
    record.outcome, record.finished = ending.outcome, sprint.clock()
    record.reason = one_line(secrets.mask(ending.reason), 600)
    record.output = secrets.mask(ending.output)
    record.was_edited = isinstance(ending, Edited)
    if isinstance(ending, FailedGate):
        record.gate_failure = continuing.fingerprint(ending)
    if worker and not isinstance(ending, Landed):
        # Only the runner that died knew every secret, so work found after a crash is not pushed.
        may_be_pushed = record.finished_work or not isinstance(ending, Crashed)
        _keep_work(sprint.repo, worker, record, secrets)
        if may_be_pushed:
            sharing.keep_work(sprint, record)
    record.finished_work = record.finished_work and ending.keeps_finished_work
    with sprint.state.transaction():
        sprint.repo.state.usage.use_firing_id(record.id)
        sprint.repo.state.save_firing(record)  # so that the budget counts it
        landing_log.record_landing(sprint, record, worker.claim.parent if worker else "")
        record.outcome, record.reason = blame.apply_ending(sprint, record, ending)
        sprint.repo.state.save_firing(record)
    log("firing %d: %s %s", record.id, record.outcome, record.reason)


def _true_ending(firing: Firing, ending: Ending) -> Ending:
    """A landing may have arrived despite an error, and a failure may be due to a full disk."""
    sprint = firing.sprint
    if isinstance(ending, Held) and (candidate := firing.worker.claim.candidate):
        journal.repair(sprint.repo)
        if sprint.git.contains(sprint.ref, candidate):
            return Landed(candidate)
    if isinstance(ending, Failed) and (hold := holds.for_full_disk(sprint.repo)):
        return Held(hold.kind, hold.reason, ending.output)
    if isinstance(ending, Failed | Held | Parked):
        ending.reason += refusals.advice(firing.refused_writes)
        ending.reason += refusals.advice_on_hosts([*firing.refused_hosts])
    return ending


def _keep_work(repo: Repository, worker: Worker, record: FiringRecord, secrets: Secrets) -> None:
    workspace = Workspace(repo, Path(worker.claim.workspace), worker.claim.marker)
    is_unsaved = workspace.has_unsaved_work and not record.finished_work
    if is_unsaved and not workspace.is_deleted():
        try:
            latest, _, left_out = snapshot.take(workspace, record.id, secrets)
            record.note_work(latest if _has_changes(repo, latest) else record.work, left_out)
        except (MachineError, OSError):
            if holds.for_full_disk(repo):
                raise
            record.reason += f"; its files are in {workspace.set_aside(f'firing-{record.id}')}"
    if record.work and not record.already_done and not _has_changes(repo, record.work):
        record.work, record.finished_work = "", False
    if record.work:
        keep_under_ref(repo, work_ref(record.id), record.work)


def _has_changes(repo: Repository, work: str) -> bool:
    return repo.git.run("diff-tree", "--quiet", f"{work}^", work).status == 1
