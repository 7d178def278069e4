"""Claim: take the chosen task, a worker and the next firing ID. Needs the project's lock."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from sprint.branch.view import View, look
from sprint.firing.context import Controls, Firing
from sprint.firing.task import Errand
from sprint.planning.completion import take_stock
from sprint.planning.readiness import Idle, Plan
from sprint.remote import remote_firings, sharing
from sprint.settings import config
from sprint.store import idle_note
from sprint.store.claims import Claim, Worker, claimed, take_free_worker
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system import descendants
from sprint.tasks.templates import check_templates
from sprint.workspace.prune import prune_daily

# What a firing takes over from the one whose finished work it lands.
_CARRIED = (
    "agent",
    "work",
    "finished_work",
    "already_done",
    "approved",
    "summary",
    "notes",
    "followups",
    "wake_in",
    "wake_reason",
    "requests",
)


Chooser = Callable[[Project, Controls], Plan | Idle]


def claim(project: Project, controls: Controls, choose: Chooser) -> Firing | Idle:
    race = 0
    while not isinstance(plan := choose(project, controls), Idle):
        check_templates(project, plan)
        prune_daily(project, plan.view)
        worker = take_free_worker(project)
        record = _new_record(project, plan, worker.number)
        if sharing.reserve(project, record, race := race + 1):
            _write_claim(project, plan, worker, record)
            return Firing(project, controls, plan, worker, record)
        worker.release()
    return plan


def _write_claim(project: Project, plan: Plan, worker: Worker, record: FiringRecord) -> None:
    with project.state.changing() as standing:
        standing.highest_id = record.id
        if not isinstance(plan.task, Errand):
            standing.announced = {}
        worker.write(_new_claim(project, plan, record))
        project.state.save_firing(record)


def next_item(project: Project, controls: Controls) -> Plan | Idle:
    view = look(project)
    plan = take_stock(project, view, controls.workers)
    if isinstance(plan, Idle):
        _rest(project, view, plan)
    return plan


def _rest(project: Project, view: View, idle: Idle) -> None:
    """Spare later firings the look, if only a few files, a command or the clock can bring work."""
    is_timed = idle.hold and idle.hold.kind in ("limit", "login", "outage")
    is_settled = is_timed or idle.state in ("all-clear", "stalled", "paused")
    is_plain = view.branch.checkout == project.root and not view.branch.busy
    is_plain = is_plain and not view.settings.notify.heartbeat
    if not (is_settled and is_plain) or any(claimed(project)) or project.state.unwritten_notes():
        return
    evidence = {
        project.common / "HEAD": os.fsencode(f"ref: {view.branch.ref}\n"),
        project.root / config.FILE_NAME: project.state.standing().settings,
        project.root / Path(view.settings.backlog).expanduser(): view.data,
    }
    until = idle.hold.until.timestamp() if idle.hold and idle.hold.until else None
    with suppress(OSError):
        idle_note.begin(project.directory, evidence, until)


def _new_claim(project: Project, plan: Plan, record: FiringRecord) -> Claim:
    spec = plan.task.spec if isinstance(plan.task, Errand) else None
    # Agents file their conversations by directory, so one that resumes needs a worktree of its own.
    place = f"loop-{record.loop}" if spec and spec.is_self_paced else f"worker-{record.worker}"
    return Claim(
        record.worker,
        record.id,
        record.item,
        plan.task.key,
        descendants.new_marker(),
        str(project.pool / place),
        plan.alone,
        record.loop,
        spec.locks if spec else (),
    )


def _new_record(project: Project, plan: Plan, worker: int) -> FiringRecord:
    task, standing = plan.task, project.state.standing()
    record = FiringRecord(
        standing.highest_id + 1,
        task.name,
        task.key.id,
        project.clock(),
        attempt=plan.attempt,
        agent=plan.agent,
        worker=worker,
        wording=task.wording,
        loop=task.id if isinstance(task, Errand) else "",
    )
    if standing.remote:
        record.clone, record.runner = standing.clone, remote_firings.this_runner()
    if isinstance(task, Errand) and (undo := task.undo):
        return replace(record, work=undo.work, finished_work=True, reverts=undo.firing)
    if not plan.resumes:
        return record
    return replace(record, **{name: getattr(plan.resumes, name) for name in _CARRIED})
