"""Recover: settle the firings whose runner died. Needs the project's lock."""

import os

from sprint import descendants
from sprint.firing import branch, history
from sprint.firing.endings import Cancelled, Crashed, Ending, Landed
from sprint.firing.settle import record_ending, release
from sprint.firing.workers import Worker, claimed
from sprint.project import Project
from sprint.records import FiringRecord
from sprint.secrets import Secrets


def recover(project: Project) -> None:
    branch.repair(project)
    for worker in claimed(project):
        with worker:
            if worker.take():
                _settle_dead(project, worker)


def _settle_dead(project: Project, worker: Worker) -> None:
    claim = worker.claim
    descendants.stop(claim.marker, worker.living_child())
    record = project.state.firing(claim.firing) or FiringRecord(
        claim.firing, claim.item, claim.key.id, project.clock(), worker=claim.worker
    )
    if record.outcome == "running":
        history.catch_up(project, project.branch().tip)
        record.commit = project.state.landed_commit(record.id)
        record_ending(
            project, worker, record, _ending(worker, record), Secrets.guessed_from(os.environ)
        )
    release(project, worker)


def _ending(worker: Worker, record: FiringRecord) -> Ending:
    if record.commit:
        return Landed()
    if worker.excused:
        return Cancelled("the disk was full")
    return Crashed("the runner died before it had finished")
