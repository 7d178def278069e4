"""Claim: take the chosen task, a worker and the next firing ID."""

from collections.abc import Callable

from msgspec.structs import replace

from sprint.firing.context import Controls, Firing
from sprint.firing.task import Task
from sprint.planning.assignment import Idle
from sprint.remote import remote_firings, sharing
from sprint.store.claims import Claim, Worker, take_free_worker
from sprint.store.records import FiringRecord
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import log
from sprint.workspace.prune import retire_linked_worktrees

# What a firing takes over from the one whose finished work it lands.
_CARRIED = (
    *("agent", "work", "finished_work", "already_done", "approved"),
    *("summary", "subject", "test_changes", "question", "decisions", "remarks", "notes"),
    *("followups", "proposed_items", "wake_in", "wake_reason", "requests"),
)

Chooser = Callable[[], Task | Idle]


def claim(sprint: StoredSprint, controls: Controls, choose: Chooser) -> Firing | Idle:
    sprint.repo.assert_locked()
    races = 0  # with other clones, for the firing's ID
    while not isinstance(task := choose(), Idle):
        record = _new_record(sprint.repo, task)
        task.begin(record.id)
        retire_linked_worktrees(sprint.repo)
        worker = take_free_worker(sprint.repo)
        record.worker = worker.number
        if sharing.reserve(sprint, record, races := races + 1):
            _write_claim(sprint.repo, task, worker, record)
            log("firing %d: claimed %s for worker %d", record.id, record.item, worker.number)
            return Firing(sprint, controls, task, worker, record)
        worker.release()
    log("nothing to fire: %s", task.reason)
    return task


def _new_record(repo: Repository, task: Task) -> FiringRecord:
    assignment = task.assignment
    record = FiringRecord(
        repo.state.usage.next_firing_id(),
        assignment.name,
        assignment.key.id,
        repo.clock(),
        attempt=assignment.attempt,
        agent=assignment.agent,
        wording=assignment.wording,
        heard=len(assignment.item_record.answers),
        revises=task.revises,
        is_added=task.is_added,
        kind=task.kind,
        sprint=task.sprint.key,
        loop=task.loop,
        reverts=task.reverts,
    )
    if repo.remote:
        record.clone, record.runner = repo.state.remote.get().clone, remote_firings.this_runner()
    if not assignment.resumes:
        return record
    record.flags = assignment.resumes.left_out
    return replace(record, **{name: getattr(assignment.resumes, name) for name in _CARRIED})


def _write_claim(repo: Repository, task: Task, worker: Worker, record: FiringRecord) -> None:
    workspace = repo.pool / (task.own_workspace or f"worker-{worker.number}")
    claim = Claim.of(record, task.assignment.key, workspace)
    claim.alone, claim.locks = task.assignment.alone, task.locks
    with repo.state.transaction():
        repo.state.usage.use_firing_id(record.id)
        worker.write(claim)
        repo.state.save_firing(record)
