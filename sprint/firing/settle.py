"""Settle: keep the work, record the outcome, and release the claim."""

from pathlib import Path

from sprint.branch import journal, landing_log
from sprint.firing.context import Firing
from sprint.planning import blame, holds
from sprint.remote import sharing
from sprint.settings.message_kinds import MessageKind
from sprint.store.claims import Worker
from sprint.store.endings import Crashed, Ending, Failed, Held, Landed
from sprint.store.project import Project
from sprint.store.records import FiringRecord, work_ref
from sprint.system.debug import log
from sprint.system.errors import MachineError, SprintError
from sprint.system.secrets import Secrets
from sprint.system.text import one_line
from sprint.workspace.worktree import Worktree


def settle(firing: Firing, ending: Ending) -> None:
    project, worker, record = firing.project, firing.worker, firing.record
    with sharing.synced(project):
        try:
            record_ending(project, worker, record, _true_ending(firing, ending), firing.secrets)
        except (MachineError, OSError):  # the claim stays, and a later firing recovers it
            if full := holds.for_full_disk(project):
                worker.mark_disk_full()
                raise MachineError(full.reason) from None
            raise
        release(project, worker)
        try:
            firing.task.finish(record)
        except SprintError as error:  # the firing's outcome stands, whatever is wrong by now
            project.announce_change(MessageKind.ERROR, str(error))


def release(project: Project, worker: Worker) -> None:
    Worktree(project, Path(worker.claim.worktree)).reset_packages()
    worker.release()


def record_ending(
    project: Project, worker: Worker | None, record: FiringRecord, ending: Ending, secrets: Secrets
) -> None:
    """A firing of another clone has no worker here."""
    record.outcome, record.finished = ending.outcome, project.clock()
    record.reason = one_line(secrets.mask(ending.reason), 600)
    record.output = secrets.mask(ending.output)
    record.finished_work = record.finished_work and ending.keeps_finished_work
    if worker and not isinstance(ending, Landed):
        # Only the runner that died knew every secret, so work found after a crash is not pushed.
        may_be_pushed = record.work or not isinstance(ending, Crashed)
        _keep_work(project, worker, record, secrets)
        if may_be_pushed:
            sharing.keep_work(project, record)
    with project.state.transaction():
        project.state.progress.use_firing_id(record.id)
        project.state.save_firing(record)  # so that the budget counts it
        landing_log.record_landing(project, record, worker.claim.parent if worker else "")
        blame.apply_ending(project, record, ending)
        project.state.save_firing(record)
    log("firing %d: %s %s", record.id, record.outcome, record.reason)


def _true_ending(firing: Firing, ending: Ending) -> Ending:
    """A landing may have arrived despite an error, and a failure may be due to a full disk."""
    project = firing.project
    if isinstance(ending, Held) and (candidate := firing.worker.claim.candidate):
        journal.repair(project)
        if project.git.contains(project.state.setup.get().ref, candidate):
            firing.record.commit = candidate
            return Landed()
    if isinstance(ending, Failed) and (hold := holds.for_full_disk(project)):
        return Held(hold.kind, hold.reason, ending.output)
    return ending


def _keep_work(project: Project, worker: Worker, record: FiringRecord, secrets: Secrets) -> None:
    worktree = Worktree(project, Path(worker.claim.worktree), worker.claim.marker)
    if worktree.has_unsaved_work and not record.work:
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
