"""Firings that run in other clones of a shared remote.

They are a hint that spares work, and no lock: only the push decides what lands.
"""

import os
import socket
from datetime import timedelta

from sprint import config, descendants
from sprint.clock import seconds
from sprint.project import Project
from sprint.records import FiringRecord, Runner

_TIMEOUTS_OF_PATIENCE = 2


def this_runner() -> Runner:
    return Runner(_machine(), *descendants.identify(os.getpid()))


def running(project: Project) -> list[FiringRecord]:
    standing = project.state.standing()
    records = project.state.running_firings() if standing.remote else []
    return [record for record in records if standing.is_foreign(record)]


def is_dead(project: Project, record: FiringRecord) -> bool:
    """Certain if it ran on this machine, and otherwise presumed from its age."""
    if record.runner and record.runner.machine == _machine():
        return not descendants.is_alive(descendants.Identity(*record.runner[1:]))
    timeout = seconds(config.parse(project.state.standing().settings).timeout)
    return project.clock() - record.started > timedelta(seconds=timeout * _TIMEOUTS_OF_PATIENCE)


def _machine() -> str:
    """Containers may share a host's name, but they do not share its first process."""
    return f"{socket.gethostname()} {descendants.identify(1).started:.0f}"
