"""The road that every firing takes."""

from sprint.awake import staying_awake
from sprint.errors import SprintError
from sprint.firing.agent import call_agent
from sprint.firing.claim import claim
from sprint.firing.context import Controls, Firing
from sprint.firing.endings import Ending, Held, Landed
from sprint.firing.gate import gate, inspect
from sprint.firing.land import land
from sprint.firing.plan import Idle
from sprint.firing.prompt import item_prompt
from sprint.firing.recover import recover
from sprint.firing.settle import settle
from sprint.firing.workspace import prepare_workspace
from sprint.project import Project
from sprint.records import FiringRecord

_MAX_ROUNDS = 50


def fire(project: Project, controls: Controls) -> FiringRecord | Idle:
    with project.lock():
        recover(project)
        firing = claim(project, controls)
    if isinstance(firing, Idle):
        return firing
    with firing.worker, staying_awake():
        try:
            ending = _build(firing)
        except Ending as early:
            ending = early
        except (SprintError, OSError) as error:
            ending = Held("machine", str(error))
        return settle(project, firing.worker, firing.record, ending, firing.secrets)


def _build(firing: Firing) -> Ending:
    prepare_workspace(firing)
    if not firing.record.finished_work:
        call_agent(firing, item_prompt(firing.project, firing.plan, firing.record.id))
    inspect(firing)
    for _ in range(_MAX_ROUNDS):
        if gate(firing) and land(firing):
            return Landed()
    return Held("machine", f"the branch moved {_MAX_ROUNDS} times while the change was verified")
