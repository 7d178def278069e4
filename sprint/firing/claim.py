"""Claim: take the top ready item, a worker and the next firing ID. Needs the project's lock."""

from msgspec.structs import replace

from sprint import descendants
from sprint.firing.context import Controls, Firing
from sprint.firing.plan import Idle, Plan
from sprint.firing.prompt import check_templates
from sprint.firing.prune import prune_daily
from sprint.firing.stock import take_stock
from sprint.firing.workers import Claim, take_free_worker
from sprint.project import Project
from sprint.records import FiringRecord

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
)


def claim(project: Project, controls: Controls) -> Firing | Idle:
    plan = take_stock(project, controls.workers)
    if isinstance(plan, Idle):
        return plan
    check_templates(project, plan)
    prune_daily(project, plan.view)
    worker = take_free_worker(project)
    with project.state.changing() as standing:
        standing.highest_id += 1
        standing.announced = {}
        record = _new_record(project, plan, standing.highest_id, worker.number)
        worktree = str(project.pool / f"worker-{worker.number}")
        marker = descendants.new_marker()
        worker.write(
            Claim(
                worker.number, record.id, record.item, plan.item.key, marker, worktree, plan.alone
            )
        )
        project.state.save_firing(record)
    return Firing(project, controls, plan, worker, record)


def _new_record(project: Project, plan: Plan, firing_id: int, worker: int) -> FiringRecord:
    item = plan.item
    record = FiringRecord(
        firing_id,
        item.name,
        item.key.id,
        project.clock(),
        attempt=plan.attempt,
        agent=plan.agent,
        worker=worker,
        wording=item.wording,
    )
    if not plan.resumes:
        return record
    return replace(record, **{name: getattr(plan.resumes, name) for name in _CARRIED})
