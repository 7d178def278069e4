"""Checks that do the real thing: the gate on the branch, and a trip through the scheduler."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from sprint import agents
from sprint.agents.protocol import simple_commands
from sprint.branch.view import View, read_view_without_backlog
from sprint.doctor import not_installed
from sprint.firing.baseline import differences, missing_sibling
from sprint.firing.context import Controls, Firing
from sprint.firing.gate.gate import try_without_change
from sprint.firing.prepare import open_workspace
from sprint.firing.settle import release
from sprint.loops import registry
from sprint.results import Check
from sprint.settings.loop_spec import LoopSpec
from sprint.settings.schema import Sandbox, Settings
from sprint.store.claims import Claim, Worker
from sprint.store.endings import Ending, Failed, Held, Parked
from sprint.store.records import FiringRecord, Outcome, loop_key
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files, process
from sprint.system.clock import format_duration
from sprint.system.errors import SprintError
from sprint.system.text import one_line
from sprint.tasks.command import CommandTask
from sprint.tasks.loop import LoopRun
from sprint.tasks.message import landing_message
from sprint.tasks.templates import fill
from sprint.triggers import loop_sync
from sprint.workspace.sandbox import refusals
from sprint.workspace.sandbox.executor import AgentRole

_CANARY_PATIENCE = timedelta(seconds=150)


class Trouble(NamedTuple):
    """Why the gate fails on the branch."""

    text: str
    missing: str = ""  # the program that is not installed, if that is the cause


class _Trial(CommandTask):
    def commit_message(self, firing: Firing) -> str:
        """Its subject has the form that `subject` gives to the items."""
        words = self.assignment.name
        values = {"name": "doctor", "description": words, "text": words, "subject": ""}
        try:
            subject = fill(
                firing.settings.subject, "sprint.toml: `subject`", values | {"firing": 1}
            )
        except SprintError as error:
            raise Failed(str(error)) from None
        return landing_message(firing, subject.strip() or f"feat: {words}")


def baseline(sprint: StoredSprint, view: View, *, keeps_log: bool = False) -> list[Check]:
    """The gate on the branch as it is. With `keeps_log`, it adds to the last trial's output."""
    with trial(sprint, view, keeps_log=keeps_log) as firing:
        if not firing:
            return [Check("baseline", "warning", "another `sprint doctor` is checking it")]
        try:
            open_workspace(firing)
            return [_gate(firing, view.branch.tip), *_agent_in_sandbox(firing)]
        except Held:
            return []  # the quick checks say why the sandbox cannot start


def trouble(sprint: StoredSprint, settings: Settings) -> Trouble | None:
    """Return why the gate fails on the branch with these settings, or None if it passes."""
    view = read_view_without_backlog(sprint, settings)
    with trial(sprint, view) as firing:
        if not firing:
            return Trouble("another `sprint doctor` is checking it")
        try:
            open_workspace(firing)
        except Held:
            return Trouble("the sandbox cannot start")
        return _gate_trouble(firing, view.branch.tip)


def outside_sandbox(sprint: StoredSprint, view: View) -> Check:
    """For a gate that fails inside. It runs in a new workspace, which no agent has touched."""
    settings = replace(view.settings, sandbox=Sandbox(enabled=False))
    outside = baseline(sprint, replace(view, settings=settings), keeps_log=True)[0]
    if outside.status != "ok":
        return Check("baseline", "warning", "it fails outside the sandbox too")
    cures = "`sandbox.read`, `write` and `network` open more, and [services] start servers inside"
    return Check("baseline", "problem", f"it passes outside, so the sandbox is the cause; {cures}")


@contextmanager
def trial(
    sprint: StoredSprint, view: View, slot: str = "doctor", *, keeps_log: bool = False
) -> Iterator[Firing | None]:
    """A firing that claims nothing and lands nothing. None while there is another."""
    task = _Trial(sprint, view, LoopRun("doctor", LoopSpec("try the gate")))
    name, key = task.assignment.name, task.assignment.key
    record = FiringRecord(0, name, key.id, sprint.clock(), worker=0, kind=task.kind)
    with Worker(sprint.repo, 0) as worker:
        with sprint.repo.lock():
            is_ours = worker.take()
        if not is_ours:
            yield None
            return
        worker.claim = Claim.of(record, key, sprint.repo.pool / slot)
        firing = Firing(sprint, Controls(), task, worker, record)
        if not keeps_log:
            files.remove(firing.logs)
        try:
            yield firing
        finally:
            release(sprint.repo, worker, discard=firing.stopped_a_command)


def _gate(firing: Firing, tip: str) -> Check:
    if found := _gate_trouble(firing, tip):
        return Check("baseline", "problem", found.text)
    branch, settings = firing.assignment.view.branch.name, firing.settings
    passing = "hooks, signing and `verify`" if settings.verify else "hooks and signing"
    where = ", inside the sandbox" if settings.sandbox.enabled else ""
    return Check("baseline", "ok", f"{passing} pass on {branch}{where}")


def _gate_trouble(firing: Firing, tip: str) -> Trouble | None:
    branch, log = firing.assignment.view.branch.name, firing.logs / "gate.log"
    try:
        try_without_change(firing, tip)
    except Parked:  # with no change and no checks, only a refused message parks
        subject = firing.task.commit_message(firing).partition("\n")[0]
        reason = f"a hook refuses the commit subject {subject!r}"
        advice = f"set `subject` in sprint.toml to a form that it takes; the output is in {log}"
        return Trouble(f"{reason}; {advice}")
    except Ending as failure:
        reason = missing_sibling(firing, failure) or f"on {branch}, {failure.reason}"
        if missing := not_installed.named_in(failure.output):
            reason += f", since `{missing}` is not installed"
        reason += refusals.advice(firing.refused_writes) + differences(firing, failure)
        reason += refusals.advice_on_hosts([*firing.refused_hosts])
        return Trouble(f"{reason}; the output is in {log}", missing)
    return None


def _agent_in_sandbox(firing: Firing) -> Iterator[Check]:
    """Starts the agent's program there, with no prompt, so that no model is called."""
    name = firing.settings.default_agent
    profile = firing.settings.profiles[name]
    if not firing.settings.sandbox.enabled or agents.missing_program(profile):
        return
    description = agents.describe(profile)
    argv = [*profile.wrap, description.program, "--version"]
    if not description.program:
        argv = [*process.shell('command -v "$1"'), "sh", _program_of(profile.command)]
    command = process.Command(argv, firing.workspace.path, firing.env | profile.env)
    command = firing.workspace.executor.wrap(command, AgentRole(description, "agent"))
    result = firing.execute("agent", command, "agent.log", "2m")
    if result.ending.ok:
        yield Check("sandbox", "ok", f"{name} starts inside")
    else:
        cause = one_line(result.output, 200) or "its program is not visible; see `sandbox.read`"
        advice = refusals.advice(firing.refused_writes)
        yield Check("sandbox", "problem", f"{name} {result.ending} inside: {cause}{advice}")


def _program_of(command: str) -> str:
    word = next(iter(simple_commands(command)), "true").split()[0]
    return word if re.fullmatch(r"[\w./-]+", word) else "true"


def canary(sprint: StoredSprint) -> Check:
    began = sprint.clock()
    text = "The canary came back: the scheduler reaches this repository."
    reminder = LoopSpec(at=began.isoformat(), prompt=text, mode="remind")
    with loop_sync.editing(sprint):
        loop, _ = registry.create(sprint, reminder)
    try:
        while sprint.clock() - began < _CANARY_PATIENCE:
            firings = sprint.repo.state.firings_of(loop_key(loop.id).id)
            if any(record.outcome == Outcome.DONE for record in firings):
                took = format_duration((sprint.clock() - began).total_seconds())
                return Check("canary", "ok", f"the scheduler fired it after {took}")
            time.sleep(0.5)
    finally:
        with loop_sync.editing(sprint):
            sprint.repo.state.delete_loop(loop.id)
    waited = format_duration(_CANARY_PATIENCE.total_seconds())
    advice = "see `sprint status` for a pause, and the scheduler's own log"
    return Check("canary", "problem", f"nothing fired in {waited}; {advice}")
