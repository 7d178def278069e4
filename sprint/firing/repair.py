"""Repair: give the gate's failure back to the task, within the same firing."""

from sprint.firing.context import Firing
from sprint.firing.work import finish_work
from sprint.planning import budget
from sprint.store.endings import FailedGate
from sprint.system.text import one_line


def repair(firing: Firing, failure: FailedGate) -> None:
    """Raises the failure if the repairs or the budget are used up."""
    project, record = firing.project, firing.record
    is_allowed = len(record.repairs) < firing.task.repairs_allowed()
    if not is_allowed or budget.is_spent(project, firing.settings.budget, record.item_id):
        raise failure
    # On the base where it failed, since newer work may be part of the cause.
    base = firing.place.base if firing.place else project.git.resolve(f"{record.work}^")
    firing.place = None
    record.repairs = [*record.repairs, one_line(firing.secrets.mask(failure.reason), 200)]
    record.finished_work = record.approved = record.already_done = False
    record.flags = record.left_out
    firing.save()
    firing.task.repair(firing, failure, base)
    finish_work(firing)
