"""Recover: settle the firings whose runner died."""

import os
from pathlib import Path

from msgspec.structs import replace

from sprint.branch import journal, landing_log
from sprint.firing.credentials import agent_variables
from sprint.firing.settle import record_ending, release
from sprint.remote import remote_firings
from sprint.settings.schema import Profile
from sprint.store import supervised_commands
from sprint.store.claims import Worker, claimed
from sprint.store.endings import Cancelled, Crashed, Ending, Held, Landed
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Outcome
from sprint.system import descendants
from sprint.system.debug import ignoring, log
from sprint.system.secrets import Secrets
from sprint.workspace.workspace import Workspace


def recover(project: Project) -> None:
    project.assert_locked()
    journal.repair(project)
    supervised_commands.stop_orphans(project)
    for worker in claimed(project):
        with worker:
            if worker.take():
                _settle_dead(project, worker)
    if project.remote and not project.state.remote.get().unreachable:
        ours = {worker.claim.firing for worker in claimed(project)}
        for record in project.state.running_firings():
            if record.id not in ours and remote_firings.is_dead(project, record):
                write_off(project, record)


def write_off(project: Project, record: FiringRecord) -> None:
    """End another clone's firing. Should it live after all, its own word replaces this."""
    project.assert_locked()
    _end(project, None, record)


def _settle_dead(project: Project, worker: Worker) -> None:
    claim = worker.claim
    log("firing %d: recovering, since its runner died", claim.firing)
    descendants.stop(claim.marker, worker.living_child())
    lost = FiringRecord(claim.firing, claim.item, claim.key.id, project.clock())
    lost = replace(lost, worker=claim.worker, kind=claim.kind, loop=claim.loop)
    record = project.state.firing(claim.firing) or lost
    if record.outcome == Outcome.RUNNING:
        _end(project, worker, record)
    release(project, worker, discard=True)


def _end(project: Project, worker: Worker | None, record: FiringRecord) -> None:
    landing_log.catch_up(project, project.branch().tip)
    secrets = _secrets_of(project, worker, record)
    record_ending(project, worker, record, _ending(project, worker, record), secrets)


def _secrets_of(project: Project, worker: Worker | None, record: FiringRecord) -> Secrets:
    """What the dead runner knew, if its agent's files have yet to be stored."""
    secrets = Secrets.guessed_from(os.environ)
    if worker and (workspace := Workspace(project, Path(worker.claim.workspace))).has_unsaved_work:
        settings = project.last_settings
        for file in map(project.home.joinpath, workspace.memo.copied):
            secrets.guess_from_file(file)
        with ignoring("a secret that cannot be fetched cannot be masked", Held):
            profile = settings.profiles.get(record.agent, Profile())
            agent_variables(settings, profile, os.environ, project.home, secrets)
    return secrets


def _ending(project: Project, worker: Worker | None, record: FiringRecord) -> Ending:
    if commit := project.state.landed_commit(record.id):
        return Landed(commit)
    if worker and worker.met_full_disk:
        return Cancelled("the disk was full")
    return Crashed("the runner died before it had finished")
