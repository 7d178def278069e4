"""Checks that do the real thing: the gate on the branch, and a trip through the scheduler."""

import time
from datetime import timedelta

from sprint.branch.view import View
from sprint.doctor.checks import Check
from sprint.firing.context import Controls, Firing
from sprint.firing.gate import try_without_change
from sprint.loops import registry
from sprint.settings.loop_spec import LoopSpec
from sprint.store.claims import Claim, Worker
from sprint.store.endings import Ending
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Outcome, loop_key
from sprint.system import descendants, files
from sprint.system.clock import format_duration
from sprint.tasks.command import CommandTask
from sprint.tasks.loop import LoopRun
from sprint.triggers import loop_sync

_CANARY_PATIENCE = timedelta(seconds=150)


def baseline(project: Project, view: View) -> Check:
    """The gate on the branch as it is, by a worker that claims nothing and lands nothing."""
    task = CommandTask(project, view, LoopRun("doctor", LoopSpec("try the gate")))
    plan, tip = task.plan, view.branch.tip
    record = FiringRecord(0, plan.name, plan.key.id, project.clock())
    with Worker(project, 0) as worker:
        if not worker.take():
            return Check("baseline", "warning", "another `sprint doctor` is checking it")
        place = str(project.pool / "doctor")
        worker.claim = Claim(0, 0, plan.name, plan.key, descendants.new_marker(), place)
        firing = Firing(project, Controls(), task, worker, record)
        files.remove(firing.logs)
        try:
            firing.worktree.ensure(tip)
            try_without_change(firing, tip)
        except Ending as failure:
            advice = f"mend that; the output is in {firing.logs / 'gate.log'}"
            return Check(
                "baseline", "problem", f"on {view.branch.name}, {failure.reason}; {advice}"
            )
        finally:
            worker.release()
    passing = "hooks, signing and `verify`" if view.settings.verify else "hooks and signing"
    return Check("baseline", "ok", f"{passing} pass on {view.branch.name}")


def canary(project: Project) -> Check:
    began = project.clock()
    text = "The canary came back: the scheduler reaches this repository."
    with loop_sync.editing(project):
        loop, _ = registry.create(
            project, LoopSpec(at=began.isoformat(), prompt=text, mode="remind")
        )
    try:
        while project.clock() - began < _CANARY_PATIENCE:
            if any(
                r.outcome == Outcome.DONE for r in project.state.firings_of(loop_key(loop.id).id)
            ):
                took = format_duration((project.clock() - began).total_seconds())
                return Check("canary", "ok", f"the scheduler fired it after {took}")
            time.sleep(0.5)
    finally:
        with loop_sync.editing(project):
            project.state.delete_loop(loop.id)
    waited = format_duration(_CANARY_PATIENCE.total_seconds())
    advice = "see `sprint status` for a pause, and the scheduler's own log"
    return Check("canary", "problem", f"nothing fired in {waited}; {advice}")
