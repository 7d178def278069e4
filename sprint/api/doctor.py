"""Checking what the night depends on, and cleaning up."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from msgspec.structs import replace

from sprint import agents
from sprint.api.handle import Handle
from sprint.branch.view import read_view, read_view_if_any, read_view_without_backlog
from sprint.doctor import checks as basics
from sprint.doctor import jobs, schedules, trials
from sprint.results import Check
from sprint.settings.schema import Settings
from sprint.store.project import Project
from sprint.system.errors import SprintError
from sprint.triggers import scheduler_sync
from sprint.workspace import environment, prune

Working = Callable[[str], AbstractContextManager[object]]  # wraps each slow step


def examine(handle: Handle, working: Working, *, here: bool, canary: bool) -> list[Check]:
    """Make every check, or with `here` only the quick ones of this environment."""
    project, checks = handle._project, []
    try:
        view = read_view_if_any(project)
    except SprintError as error:
        view = read_view_without_backlog(project)
        checks.append(Check("backlog", "problem", str(error)))
    checks += basics.checks_here(project, view)
    if not here:
        checks += _under_scheduler(project, checks)
        if not project.is_personal:
            with working("Running the gate on the branch as it is"):
                checks += trials.baseline(project, view)
        checks += jobs.checks(project, view)
        checks += schedules.checks(project)
    if canary and (trouble := scheduler_sync.scheduler(project).trouble()):
        checks.append(Check("canary", "problem", trouble))
    elif canary:
        with working("Waiting for the scheduler's next minute"):
            checks.append(trials.canary(project))
    return checks


def rehearse(handle: Handle) -> list[Check]:
    """Make the quick checks with only what a schedule would carry over from this shell."""
    project = handle._project
    return basics.rehearse(project, environment.carried(os.environ, project.home))


def try_gate(handle: Handle) -> list[Check]:
    return trials.baseline(handle._project, read_view(handle._project))


def keys_left_behind(settings: Settings) -> list[str]:
    """Return the agents' key variables that this shell has and a scheduled run would lack."""
    given = settings.credentials | settings.profiles[settings.default_agent].credentials
    names = (name for agent in agents.CLIS.values() for name in agent.key_variables)
    return [name for name in names if name in os.environ and name not in given]


def remove_workspaces(handle: Handle) -> int:
    return prune.remove_workspaces(handle._project, spare=set())


def remove_dead_entries() -> Iterator[tuple[str, str, str]]:
    """Remove each entry that can never fire. Yields its scheduler, its ID and what is gone."""
    for scheduler, entry, gone in list(schedules.dead_entries()):
        scheduler.change([], [entry.id])
        yield scheduler.name, entry.id, gone


def _under_scheduler(project: Project, here: list[Check]) -> list[Check]:
    """Return what differs there, and who pays. It is no problem until there is a schedule."""
    if scheduler_sync.expressions(project):
        there, is_scheduled = basics.rehearse(project, project.state.scheduling.get().env), True
    else:
        there, is_scheduled = rehearse(Handle(project)), False
    new = [check for check in there if check not in here or check.subject == "login"]
    new = [replace(check, text=f"when scheduled: {check.text}") for check in new]
    return new if is_scheduled else [check.as_warning() for check in new]
