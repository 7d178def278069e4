"""Claim: take the chosen task, a worker and the next firing ID."""

from collections.abc import Callable

from msgspec.structs import replace

from sprint.firing.context import Controls, Firing
from sprint.firing.task import Task
from sprint.planning.assignment import Idle
from sprint.remote import remote_firings, sharing
from sprint.store.claims import Claim, Worker, take_free_worker
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.debug import log
from sprint.workspace.prune import retire_linked_worktrees

# What a firing takes over from the one whose finished work it lands.
_CARRIED = (
    *("agent", "work", "finished_work", "already_done", "approved"),
    *("summary", "notes", "followups", "wake_in", "wake_reason", "requests"),
)

Chooser = Callable[[], Task | Idle]


def claim(project: Project, controls: Controls, choose: Chooser) -> Firing | Idle:
    project.assert_locked()
    races = 0  # with other clones, for the firing's ID
    while not isinstance(task := choose(), Idle):
        record = _new_record(project, task)
        task.begin(record.id)
        retire_linked_worktrees(project)
        worker = take_free_worker(project)
        record.worker = worker.number
        if sharing.reserve(project, record, races := races + 1):
            _write_claim(project, task, worker, record)
            log("firing %d: claimed %s for worker %d", record.id, record.item, worker.number)
            return Firing(project, controls, task, worker, record)
        worker.release()
    log("nothing to fire: %s", task.reason)
    return task


def _new_record(project: Project, task: Task) -> FiringRecord:
    assignment = task.assignment
    record = FiringRecord(
        project.state.progress.next_firing_id(),
        assignment.name,
        assignment.key.id,
        project.clock(),
        attempt=assignment.attempt,
        agent=assignment.agent,
        wording=assignment.wording,
        kind=task.kind,
        loop=task.loop,
        reverts=task.reverts,
    )
    if project.remote:
        record.clone, record.runner = project.state.remote.get().clone, remote_firings.this_runner()
    if not assignment.resumes:
        return record
    record.flags = assignment.resumes.left_out
    return replace(record, **{name: getattr(assignment.resumes, name) for name in _CARRIED})


def _write_claim(project: Project, task: Task, worker: Worker, record: FiringRecord) -> None:
    workspace = project.pool / (task.own_workspace or f"worker-{worker.number}")
    claim = Claim.of(record, task.assignment.key, workspace)
    claim.alone, claim.locks = task.assignment.alone, task.locks
    with project.state.transaction():
        project.state.progress.use_firing_id(record.id)
        worker.write(claim)
        project.state.save_firing(record)
