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
from sprint.system.errors import SprintError
from sprint.triggers import scheduler_sync
from sprint.workspace import environment, prune

Working = Callable[[str], AbstractContextManager[object]]  # wraps each slow step


def examine(handle: Handle, working: Working, *, here: bool, canary: bool) -> list[Check]:
    """Make every check, or with `here` only the quick ones of this environment."""
    sprint, checks = handle._sprint, []
    try:
        view = read_view_if_any(sprint)
    except SprintError as error:
        view = read_view_without_backlog(sprint)
        checks.append(Check("backlog", "problem", str(error)))
    checks += basics.checks_here(sprint, view)
    if not here:
        checks += _under_scheduler(handle, checks)
        if not sprint.repo.is_personal:
            with working("Running the gate on the branch as it is"):
                checks += (tried := trials.baseline(sprint, view))
            if view.settings.sandbox.enabled and tried and tried[0].status == "problem":
                with working("Running it again outside the sandbox"):
                    checks.append(trials.outside_sandbox(sprint, view))
        checks += jobs.checks(sprint, view)
        checks += schedules.checks(sprint)
    if canary and (trouble := scheduler_sync.scheduler(sprint.repo).trouble()):
        checks.append(Check("canary", "problem", trouble))
    elif canary:
        with working("Waiting for the scheduler's next minute"):
            checks.append(trials.canary(sprint))
    return checks


def rehearse(handle: Handle) -> list[Check]:
    """Make the quick checks with only what a schedule would carry over from this shell."""
    sprint = handle._sprint
    return basics.rehearse(sprint, environment.carried(os.environ, sprint.repo.home))


def try_gate(handle: Handle) -> list[Check]:
    return trials.baseline(handle._sprint, read_view(handle._sprint))


def keys_left_behind(settings: Settings) -> list[str]:
    """Return the agents' key variables that this shell has and a scheduled run would lack."""
    given = settings.credentials | settings.profiles[settings.default_agent].credentials
    names = (name for agent in agents.CLIS.values() for name in agent.key_variables)
    return [name for name in names if name in os.environ and name not in given]


def remove_workspaces(handle: Handle) -> int:
    return prune.remove_workspaces(handle._sprint.repo, spare=set())


def remove_dead_entries() -> Iterator[tuple[str, str, str]]:
    """Remove each entry that can never fire. Yields its scheduler, its ID and what is gone."""
    for scheduler, entry, gone in list(schedules.dead_entries()):
        scheduler.change([], [entry.id])
        yield scheduler.name, entry.id, gone


def _under_scheduler(handle: Handle, here: list[Check]) -> list[Check]:
    """Return what differs there, and who pays. It is no problem until there is a schedule."""
    sprint = handle._sprint
    if is_scheduled := bool(scheduler_sync.expressions(sprint)):
        there = basics.rehearse(sprint, sprint.repo.state.scheduling.get().env)
    else:
        there = rehearse(handle)
    new = [check for check in there if check not in here or check.subject == "login"]
    new = [replace(check, text=f"when scheduled: {check.text}") for check in new]
    return new if is_scheduled else [check.as_warning() for check in new]
