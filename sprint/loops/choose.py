"""Turning a loop into a task, if it may fire now."""

from typing import Literal

import platformdirs
from msgspec.structs import replace

from sprint.branch import landing_log
from sprint.branch.view import View, read_view_without_backlog
from sprint.firing.task import Task
from sprint.loops import lifetime, registry, timing, watchdog
from sprint.planning import holds
from sprint.planning.assignment import Idle
from sprint.planning.readiness import why_loop_waits
from sprint.settings.loop_spec import MAX_TEXT, LoopSpec
from sprint.store.claims import live_claims
from sprint.store.job_records import Loop
from sprint.store.records import HoldKind, SprintState
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files
from sprint.system.errors import SprintError
from sprint.tasks.command import CommandTask
from sprint.tasks.in_place import CommandInPlace, PromptInPlace
from sprint.tasks.loop import LoopRun, LoopTask, RelayTask
from sprint.tasks.prompt import PromptTask

Trigger = Literal["schedule", "due", "user"]

_OWN_PROMPT = "loop.md"


def choose_loop(sprint: StoredSprint, loop_id: str, trigger: Trigger) -> Task | Idle:
    sprint.repo.assert_locked()
    view = read_view_without_backlog(sprint)
    watchdog.tell_of_missed_runs(sprint.repo)
    loop = next((each for each in registry.everything(sprint) if each.id == loop_id), None)
    if not loop:
        return Idle(SprintState.IDLE, "that loop has ended")
    if loop.ended:
        return _has_ended(loop)
    if trigger == "due" and not timing.is_due(loop, sprint.clock()):
        return Idle(SprintState.IDLE, "another process has fired it")
    if not (spec := registry.current_spec(view.settings, loop)):
        why = "it has left the manifest; if it returns, run `sprint cron sync`"
        with sprint.state.transaction():
            lifetime.end(sprint.repo, loop, why)
            sprint.repo.state.delete_loop(loop.id)
        return _has_ended(loop)
    if loop.paused:
        paused = Idle(SprintState.PAUSED, f"{spec.name} is paused: {loop.paused}")
        return _record_choice(sprint.repo, loop, trigger, paused)
    chosen = if_ready(sprint, task_of(sprint, view, loop, spec))
    return _record_choice(sprint.repo, loop, trigger, chosen)


def task_of(sprint: StoredSprint, view: View, loop: Loop, spec: LoopSpec) -> LoopTask:
    if not (spec.prompt or spec.command):
        spec = replace(spec, prompt=_default_prompt(sprint, view))
    run = LoopRun(loop.id, spec, loop.data, loop.result, loop.conversation, loop.deadline)
    return task_for(sprint, view, run)


def task_for(sprint: StoredSprint, view: View, run: LoopRun) -> LoopTask:
    """The personal home has no files of its own, so its jobs run in the user's home by default."""
    if run.spec.only_relays:
        return RelayTask(sprint, view, run)
    if sprint.repo.is_personal and not run.spec.folder:
        run = replace(run, spec=replace(run.spec, folder="~"))
    if run.spec.folder:
        return (CommandInPlace if run.spec.command else PromptInPlace)(sprint, view, run)
    return (CommandTask if run.spec.command else PromptTask)(sprint, view, run)


def if_ready(sprint: StoredSprint, task: LoopTask) -> Task | Idle:
    sprint.repo.assert_locked()
    landing_log.catch_up(sprint, task.assignment.view.branch.tip)
    idle = why_loop_waits(sprint, task.assignment, task.loop, task.run.spec)
    if idle and idle.hold and not _lacks_its_agent(idle):
        holds.record(sprint, idle.hold)
    return idle or task


def _record_choice(
    repo: Repository, loop: Loop, trigger: Trigger, chosen: Task | Idle
) -> Task | Idle:
    """Record whether the loop pauses, expires, stays due or has used this scheduled run."""
    now, idle = repo.clock(), chosen if isinstance(chosen, Idle) else None
    if idle and _lacks_its_agent(idle):
        lifetime.pause(repo, loop, idle.reason)
    is_stuck = idle and idle.state != SprintState.RUNNING
    if is_stuck and loop.expires and loop.expires <= now and (loop.cron or loop.paused):
        lifetime.end(repo, loop, "it expired while it could not fire")
        return _has_ended(loop)
    if loop.cron and trigger != "user":
        loop.last_run, loop.due = now, now if idle and _stays_due(repo, loop, idle) else None
    loop.missed = loop.missed if idle else None
    repo.state.save_loop(loop)
    return chosen


def _lacks_its_agent(idle: Idle) -> bool:
    """The loop's own agent is not installed. That pauses the loop, and does not hold the sprint."""
    return bool(idle.hold and idle.hold.kind == HoldKind.PROGRAM and not idle.hold.fingerprint)


def _stays_due(repo: Repository, loop: Loop, idle: Idle) -> bool:
    """Whether a blocked run should happen later.

    It does if a lock or a hold blocks it. It is skipped if the loop's last firing is still running.
    """
    is_blocked = idle.state in (SprintState.RUNNING, SprintState.HELD)
    return is_blocked and all(claim.loop != loop.id for claim in live_claims(repo))


def _has_ended(loop: Loop) -> Idle:
    return Idle(SprintState.IDLE, f"{loop.spec.name} has ended: {loop.ended}")


def _default_prompt(sprint: StoredSprint, view: View) -> str:
    """The project's `loop.md`, else the user's, else the built-in one."""
    data, origin = sprint.read(view.branch, _OWN_PROMPT), _OWN_PROMPT
    if data is None:
        own = platformdirs.user_config_path("sprint") / _OWN_PROMPT
        file = own if own.is_file() else files.bundled("prompts") / "maintenance.md"
        data, origin = file.read_bytes(), str(file)
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise SprintError(f"{origin}: the encoding is not UTF-8; save it as UTF-8") from None
    if not 0 < len(text) <= MAX_TEXT:
        raise SprintError(f"{origin}: a prompt has 1 to {MAX_TEXT:,} characters; edit or delete it")
    return text
