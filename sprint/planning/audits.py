"""Whether the `audit` agent must look at the result before ALL CLEAR."""

from sprint.branch.view import View
from sprint.planning.assignment import Assignment, assign_task
from sprint.store.records import FiringRecord, Outcome, TaskKind, loop_key
from sprint.store.stored_sprint import StoredSprint

NAME = "audit"
KEY = loop_key(NAME)
MAX_AUDITS = 3  # in one sprint, failed ones included
MAX_ITEMS = 10  # from each


def due(sprint: StoredSprint, view: View) -> Assignment | None:
    if not (_is_unaudited(sprint, view) and len(_used(sprint)) < MAX_AUDITS):
        return None
    return assign_task(sprint, view, NAME, KEY, agent=view.settings.audit)


def remark(sprint: StoredSprint, view: View) -> str:
    """For ALL CLEAR, if the audits were used up first."""
    if not _is_unaudited(sprint, view):
        return ""
    return f"; the last work is unaudited, since all {MAX_AUDITS} audits are used"


def _is_unaudited(sprint: StoredSprint, view: View) -> bool:
    """Whether an item of this sprint was built after the last audit that succeeded."""
    progress = sprint.state.progress.get()
    if not view.settings.audit or progress.all_clear:
        return False
    firings = sprint.repo.state.firings(progress.first_firing)
    successes = [record.kind for record in firings if record.outcome.is_success]
    kinds = [kind for kind in successes if kind in (TaskKind.ITEM, TaskKind.AUDIT)]
    return kinds[-1:] == [TaskKind.ITEM]


def _used(sprint: StoredSprint) -> list[FiringRecord]:
    firings = sprint.repo.state.firings(sprint.state.progress.get().first_firing)
    free = (Outcome.HELD, Outcome.CANCELLED, Outcome.RUNNING)
    return [r for r in firings if r.kind == TaskKind.AUDIT and r.outcome not in free]
