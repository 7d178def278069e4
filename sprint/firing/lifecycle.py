"""The road that every firing takes."""

from sprint.firing.claim import Chooser, claim, next_item
from sprint.firing.context import Controls, Firing
from sprint.firing.gate import gate, inspect
from sprint.firing.land import land, open_request
from sprint.firing.prepare import prepare_workspace
from sprint.firing.recover import recover
from sprint.firing.settle import settle
from sprint.firing.work import do_work
from sprint.planning.readiness import DISABLED, Idle, is_disabled
from sprint.remote.sharing import in_step
from sprint.store.endings import Done, Ending, Held, Landed
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system.awake import staying_awake
from sprint.system.errors import SprintError
from sprint.tasks.loop import deliver

_MAX_ROUNDS = 50


def fire(project: Project, controls: Controls, choose: Chooser = next_item) -> FiringRecord | Idle:
    if is_disabled():
        return Idle("paused", DISABLED)
    with in_step(project):
        recover(project)
        firing = claim(project, controls, choose)
    if isinstance(firing, Idle):
        return firing
    with firing.worker, staying_awake():
        try:
            ending = deliver(firing, _build(firing))
        except Ending as early:
            ending = early
        except (SprintError, OSError) as error:
            ending = Held("machine", str(error))
        settle(project, firing.worker, firing.record, ending, firing.secrets)
    controls.ended(firing.record)
    return firing.record


def _build(firing: Firing) -> Ending:
    if firing.errand and firing.errand.spec.only_relays:
        return Done()
    prepare_workspace(firing)
    if not firing.record.finished_work:
        do_work(firing)
    if not inspect(firing):
        return Done()
    for _ in range(_MAX_ROUNDS):
        if not gate(firing):
            continue
        if firing.settings.land == "pr":
            open_request(firing)
            return Done()
        if land(firing):
            return Landed()
    return Held("machine", f"the branch moved {_MAX_ROUNDS} times while the change was verified")
