"""Recover: settle the firings whose runner died. Needs the project's lock."""

import os

from sprint import descendants
from sprint.firing import branch, elsewhere, history, tether
from sprint.firing.endings import Cancelled, Crashed, Ending, Landed
from sprint.firing.settle import record_ending, release
from sprint.firing.workers import Worker, claimed
from sprint.project import Project
from sprint.records import FiringRecord
from sprint.secrets import Secrets


def recover(project: Project) -> None:
    branch.repair(project)
    tether.end_strays(project)
    for worker in claimed(project):
        with worker:
            if worker.take():
                _settle_dead(project, worker)
    standing = project.state.standing()
    if standing.remote and not standing.unreachable:
        ours = {worker.claim.firing for worker in claimed(project)}
        for record in (r for r in project.state.running_firings() if r.id not in ours):
            # One of ours with no claim died between taking its ID and writing that.
            if not standing.is_foreign(record) or elsewhere.is_dead(project, record):
                write_off(project, record)


def write_off(project: Project, record: FiringRecord) -> None:
    """End another clone's firing. Should it live after all, its own word replaces this."""
    _end(project, None, record)


def _settle_dead(project: Project, worker: Worker) -> None:
    claim = worker.claim
    descendants.stop(claim.marker, worker.living_child())
    record = project.state.firing(claim.firing) or FiringRecord(
        claim.firing, claim.item, claim.key.id, project.clock(), worker=claim.worker
    )
    if record.outcome == "running":
        _end(project, worker, record)
    release(project, worker)


def _end(project: Project, worker: Worker | None, record: FiringRecord) -> None:
    history.catch_up(project, project.branch().tip)
    record.commit = project.state.landed_commit(record.id)
    record_ending(
        project, worker, record, _ending(worker, record), Secrets.guessed_from(os.environ)
    )


def _ending(worker: Worker | None, record: FiringRecord) -> Ending:
    if record.commit:
        return Landed()
    if worker and worker.excused:
        return Cancelled("the disk was full")
    return Crashed("the runner died before it had finished")
