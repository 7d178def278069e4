"""Firing a loop: by a tick, because it is owed, or by hand. The firing takes the usual road."""

import os
from functools import partial
from typing import Literal

import platformdirs
from msgspec.structs import replace

from sprint.branch import landing_log
from sprint.branch.view import View, look_past_backlog
from sprint.firing import lifecycle
from sprint.firing.context import Controls
from sprint.firing.task import Errand
from sprint.loops import lifetime, registry, timing
from sprint.planning import holds
from sprint.planning.readiness import Idle, Plan, is_disabled, plan_errand
from sprint.settings.loop_spec import MAX_TEXT, LoopSpec
from sprint.store.claims import live_claims
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Hold, Loop
from sprint.system import files, process
from sprint.system.errors import SprintError
from sprint.system.text import one_line
from sprint.triggers import loop_sync

Trigger = Literal["tick", "owed", "hand"]

_OWN_PROMPT = "loop.md"
_UNTIL_TIMEOUT = 60
_CANNOT_RUN = (126, 127)
_GONE = Idle("idle", "that loop has ended")


def fire(project: Project, controls: Controls, loop: Loop, trigger: Trigger) -> FiringRecord | Idle:
    """One firing, and then those that waited for its locks."""
    try:
        if loop.spec.until_command and not (loop.paused or is_disabled()):
            _ask_whether_over(project, loop)
        result = lifecycle.fire(
            project, controls, partial(_choose, loop_id=loop.id, trigger=trigger)
        )
    finally:
        loop_sync.tidy(project)
    if isinstance(result, FiringRecord) and result.outcome != "held":
        for waiting in lifetime.catch_up(project):
            is_next = waiting.cron and waiting.due and waiting.id != loop.id
            if is_next and not controls.closing.is_set():
                fire(project, controls, waiting, "owed")
    return result


def errand_of(project: Project, view: View, loop: Loop, spec: LoopSpec) -> Errand:
    if not (spec.prompt or spec.command):
        spec = replace(spec, prompt=_standing_prompt(project, view))
    return Errand(loop.id, spec, loop.data, loop.result, loop.conversation, loop.deadline)


def choose_errand(project: Project, view: View, errand: Errand) -> Plan | Idle:
    landing_log.catch_up(project, view.branch.tip)
    chosen = plan_errand(project, view, errand, live_claims(project))
    if isinstance(chosen, Idle) and chosen.hold and not _is_own_fault(chosen.hold):
        with project.state.changing() as standing:
            holds.note(project, standing, chosen.hold)
    return chosen


def _choose(project: Project, controls: Controls, *, loop_id: str, trigger: Trigger) -> Plan | Idle:
    view, now = look_past_backlog(project), project.clock()
    loop = next((each for each in registry.everything(project) if each.id == loop_id), None)
    if not loop or loop.ended:
        return Idle("idle", f"{loop.spec.name} has ended: {loop.ended}") if loop else _GONE
    if trigger == "owed" and not timing.is_owed(loop, now):
        return Idle("idle", "another has fired it")
    if not (spec := registry.current_spec(view.settings, loop)):
        gone = _end(
            project, loop, "it has left the manifest; if it returns, run `sprint cron sync`"
        )
        project.state.delete_loop(loop.id)
        return gone
    chosen: Plan | Idle = Idle("paused", f"{spec.name} is paused: {loop.paused}")
    if not loop.paused:
        chosen = choose_errand(project, view, errand_of(project, view, loop, spec))
    if isinstance(chosen, Idle) and chosen.hold and _is_own_fault(chosen.hold):
        with project.state.changing() as standing:
            lifetime.pause(project, standing, loop, chosen.reason)
    is_stuck = isinstance(chosen, Idle) and chosen.state != "running"
    if is_stuck and loop.expires and loop.expires <= now and (loop.cron or loop.paused):
        return _end(project, loop, "it expired while it could not fire")
    if loop.cron and trigger != "hand":
        loop.ticked, loop.due = now, now if _waits_for_others(project, loop, chosen) else None
    project.state.save_loop(loop)
    return chosen


def _is_own_fault(hold: Hold) -> bool:
    """Its agent is not installed, which is no reason to say that the whole sprint is held."""
    return hold.kind == "program" and not hold.circumstances


def _waits_for_others(project: Project, loop: Loop, chosen: Plan | Idle) -> bool:
    """A tick that meets a lock or a hold stays owed. One that meets its last firing is skipped."""
    is_blocked = isinstance(chosen, Idle) and chosen.state in ("running", "held")
    return is_blocked and all(claim.loop != loop.id for claim in live_claims(project))


def _end(project: Project, loop: Loop, why: str) -> Idle:
    with project.state.changing() as standing:
        lifetime.end(project, standing, loop, why)
    return Idle("idle", f"{loop.spec.name} has ended: {why}")


def _ask_whether_over(project: Project, loop: Loop) -> None:
    line = loop.spec.until_command
    command = process.Command(process.shell(line), project.home, os.environ)
    ending, _, error = process.capture(command, _UNTIL_TIMEOUT)
    with project.lock():
        for fresh in lifetime.catch_up(project):
            if fresh.id != loop.id or fresh.ended:
                continue
            if ending.ok:
                _end(project, fresh, f"`{one_line(line, 80)}` succeeded")
            elif ending.stopped or ending.status in _CANNOT_RUN:  # so it could never end
                with project.state.changing() as standing:
                    why = f"its `until_command` {ending}: {one_line(error, 200)}"
                    lifetime.pause(project, standing, fresh, why)


def _standing_prompt(project: Project, view: View) -> str:
    """The project's `loop.md`, else the user's, else the built-in one."""
    data, origin = project.read(view.branch, _OWN_PROMPT), _OWN_PROMPT
    if data is None:
        own = platformdirs.user_config_path("sprint") / _OWN_PROMPT
        file = own if own.is_file() else files.shipped("prompts") / "maintenance.md"
        data, origin = file.read_bytes(), str(file)
    try:
        text = data.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise SprintError(f"{origin}: the encoding is not UTF-8; save it as UTF-8") from None
    if not 0 < len(text) <= MAX_TEXT:
        raise SprintError(f"{origin}: a prompt has 1 to {MAX_TEXT:,} characters; edit or delete it")
    return text
