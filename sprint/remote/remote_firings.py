"""Firings that run in other clones of a shared remote.

They are a hint that spares work, and no lock: only the push decides what lands.
"""

import os
import socket
from datetime import timedelta

from sprint.store.project import Project
from sprint.store.records import FiringRecord, Runner
from sprint.system import descendants
from sprint.system.clock import seconds


def this_runner() -> Runner:
    return Runner(_machine(), *descendants.identify(os.getpid()))


def running(project: Project) -> list[FiringRecord]:
    records = project.state.running_firings() if project.remote else []
    return [record for record in records if project.is_foreign(record)]


def host_of(record: FiringRecord) -> str:
    return record.runner.machine.split()[0] if record.runner else "another machine"


def is_dead(project: Project, record: FiringRecord) -> bool:
    """Certain if it ran on this machine, and otherwise presumed from its age."""
    if record.runner and record.runner.machine == _machine():
        return not descendants.is_alive(descendants.Identity(*record.runner[1:]))
    settings = project.last_settings
    own = [spec.timeout for spec in settings.loop if spec.name == record.item and spec.timeout]
    steps = 2 + sum(map(bool, (settings.setup, settings.verify, settings.review)))  # one to spare
    patience = steps * seconds(settings.timeout) + sum(map(seconds, own))
    return project.clock() - record.started > timedelta(seconds=patience)


def _machine() -> str:
    """Containers may share a host's name, but they do not share its first process."""
    return f"{socket.gethostname()} {descendants.identify(1).started:.0f}"
