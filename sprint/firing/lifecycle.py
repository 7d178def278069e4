"""The path of every firing: recover, claim, work, gate, land and settle."""

from sprint.branch.landing import UserAtWork
from sprint.firing.claim import Chooser, claim
from sprint.firing.context import Controls, Firing
from sprint.firing.gate import hooks
from sprint.firing.gate.gate import gate
from sprint.firing.land import land, wait_for_user
from sprint.firing.recover import recover
from sprint.firing.repair import repair
from sprint.firing.settle import settle
from sprint.firing.work import changed_files, finish_work
from sprint.planning.plan import Idle
from sprint.planning.readiness import DISABLED, is_disabled
from sprint.remote.sharing import synced
from sprint.store.endings import Done, Ending, FailedGate, Held
from sprint.store.project import Project
from sprint.store.records import FiringRecord, HoldKind, SprintState
from sprint.system.awake import staying_awake
from sprint.system.errors import SprintError

_MAX_ROUNDS = 50  # of the gate, when the branch keeps moving


def fire(project: Project, controls: Controls, choose: Chooser) -> FiringRecord | Idle:
    """Fire the task that `choose` returns. It is called under the project's lock."""
    if is_disabled():
        return Idle(SprintState.PAUSED, DISABLED)
    with synced(project):
        recover(project)
        firing = claim(project, controls, choose)
    if isinstance(firing, Idle):
        return firing
    controls.on_claim()
    with firing.worker, staying_awake():
        try:
            with firing.site.executor.guarding():
                ending = _work_and_land(firing)
            ending = firing.task.pass_on_result(firing, ending)
        except Ending as early:
            ending = early
        except (SprintError, OSError) as error:
            ending = Held(HoldKind.MACHINE, str(error))
        settle(firing, ending)
    controls.on_end(firing.record)
    return firing.record


def _work_and_land(firing: Firing) -> Ending:
    if not firing.record.finished_work:
        firing.task.work(firing)
        finish_work(firing)
    while True:
        try:
            return _gate_and_land(firing)
        except FailedGate as failure:
            repair(firing, failure)


def _gate_and_land(firing: Firing) -> Ending:
    if not firing.task.accept(firing, changes := changed_files(firing)):
        return Done()
    firing.changed = set(changes)
    for _ in range(_MAX_ROUNDS):
        try:
            if gate(firing) and (ending := land(firing)):
                hooks.after_landing(firing)
                return ending
        except UserAtWork as at_work:
            wait_for_user(firing, at_work)
    reason = f"the branch moved {_MAX_ROUNDS} times while the change was verified"
    return Held(HoldKind.MACHINE, reason)
