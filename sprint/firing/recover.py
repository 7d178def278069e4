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
from sprint.store.records import FiringRecord, Outcome
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import descendants
from sprint.system.debug import ignoring, log
from sprint.system.secrets import Secrets
from sprint.workspace.running import services
from sprint.workspace.workspace import Workspace


def recover(sprint: StoredSprint) -> None:
    sprint.repo.assert_locked()
    journal.repair(sprint.repo)
    supervised_commands.stop_orphans(sprint.repo)
    for worker in claimed(sprint.repo):
        with worker:
            if worker.take():
                _settle_dead(sprint.sibling(worker.claim.sprint), worker)
    if sprint.repo.remote and not sprint.repo.state.remote.get().unreachable:
        ours = {worker.claim.firing for worker in claimed(sprint.repo)}
        for record in sprint.repo.state.running_firings():
            if record.id not in ours and remote_firings.is_dead(sprint.repo, record):
                write_off(sprint.sibling(record.sprint), record)


def write_off(sprint: StoredSprint, record: FiringRecord) -> None:
    """End another clone's firing. Should it live after all, its own word replaces this."""
    sprint.repo.assert_locked()
    _end(sprint, None, record)


def _settle_dead(sprint: StoredSprint, worker: Worker) -> None:
    claim = worker.claim
    log("firing %d: recovering, since its runner died", claim.firing)
    descendants.stop(claim.marker, worker.living_child())
    _stop_services(Workspace(sprint.repo, Path(claim.workspace)))
    lost = FiringRecord(claim.firing, claim.item, claim.key.id, sprint.clock())
    lost = replace(lost, worker=claim.worker, kind=claim.kind, loop=claim.loop, sprint=claim.sprint)
    record = sprint.repo.state.firing(claim.firing) or lost
    if record.outcome == Outcome.RUNNING:
        _end(sprint, worker, record)
    release(sprint.repo, worker, discard=True)


def _stop_services(workspace: Workspace) -> None:
    """Run their `stop` commands. These may be the agent's scripts, so the sandbox is guarded."""
    executor = workspace.executor
    if services.are_due_to_stop(executor):
        env = workspace.environment(os.environ, workspace.repo.home)
        with ignoring("the firing is settled all the same", OSError, Ending), executor.guarding():
            services.stop(executor, env)


def _end(sprint: StoredSprint, worker: Worker | None, record: FiringRecord) -> None:
    if tip := sprint.git.resolve(sprint.ref):  # a named sprint's branch may be gone by now
        landing_log.catch_up(sprint, tip)
    secrets = _secrets_of(sprint.repo, worker, record)
    record_ending(sprint, worker, record, _ending(sprint, worker, record), secrets)


def _secrets_of(repo: Repository, worker: Worker | None, record: FiringRecord) -> Secrets:
    """What the dead runner knew, if its agent's files have yet to be stored."""
    secrets = Secrets.guessed_from(os.environ)
    if worker and (workspace := Workspace(repo, Path(worker.claim.workspace))).has_unsaved_work:
        settings = repo.last_settings
        for file in map(repo.home.joinpath, workspace.memo.copied):
            secrets.guess_from_file(file)
        with ignoring("a secret that cannot be fetched cannot be masked", Held):
            profile = settings.profiles.get(record.agent, Profile())
            agent_variables(settings, profile, os.environ, repo.home, secrets)
    return secrets


def _ending(sprint: StoredSprint, worker: Worker | None, record: FiringRecord) -> Ending:
    if commit := sprint.state.landed_commit(record.id):
        return Landed(commit)
    if worker and worker.met_full_disk:
        return Cancelled("the disk was full")
    return Crashed("the runner died before it had finished")
