"""Firings that run in other clones of a shared remote.

Their records help to avoid duplicate work, but are not locks: only the push decides what lands.
"""

import os
import socket
from datetime import timedelta

from sprint.store.records import FiringRecord, Runner
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import descendants
from sprint.system.clock import seconds


def this_runner() -> Runner:
    return Runner(_machine(), *descendants.identify(os.getpid()))


def running(repo: Repository) -> list[FiringRecord]:
    records = repo.state.running_firings() if repo.remote else []
    return [record for record in records if repo.is_foreign(record)]


def of(sprint: StoredSprint) -> list[FiringRecord]:
    return [record for record in running(sprint.repo) if record.sprint == sprint.key]


def host_of(record: FiringRecord) -> str:
    return record.runner.machine.split()[0] if record.runner else "another machine"


def is_dead(repo: Repository, record: FiringRecord) -> bool:
    """Whether the runner has died.

    On this machine that is checked; otherwise it is presumed from the firing's age.
    """
    if record.runner and record.runner.machine == _machine():
        return not descendants.is_alive(descendants.Identity(*record.runner[1:]))
    settings = repo.last_settings
    own = [spec.timeout for spec in settings.loop if spec.name == record.item and spec.timeout]
    steps = 2 + sum(map(bool, (settings.setup, settings.verify, settings.review)))  # one to spare
    time_limit = steps * seconds(settings.timeout) + sum(map(seconds, own))
    age = abs(repo.clock() - record.started)  # a wrong clock may have put it in the future
    return age > timedelta(seconds=time_limit)


def _machine() -> str:
    """Identify this machine. The start time of PID 1 separates containers with one host name."""
    return f"{socket.gethostname()} {descendants.identify(1).started:.0f}"
