"""Revising an open pull request. The work starts from its branch, and is pushed on top of that."""

from msgspec.structs import replace

from sprint.branch import deliveries
from sprint.branch.view import View, read_view, read_view_to_land
from sprint.firing.task import Task
from sprint.planning.assignment import Assignment, assign_task
from sprint.planning.next_step import update_and_plan
from sprint.store.endings import Cancelled
from sprint.store.records import FiringRecord, TaskKind
from sprint.store.stored_sprint import Branch, StoredSprint
from sprint.tasks.item import ItemTask
from sprint.tasks.merges import UpdateTask


def task_for(sprint: StoredSprint, assignment: Assignment) -> Task:
    """A conflict comes first, since the forge runs no checks until that is resolved."""
    view = _on_head(sprint, assignment.view, assignment.key.id)
    if not assignment.item_record.tending.has_conflict:
        return _Revision(sprint, replace(assignment, view=view))
    name, base = assignment.name, assignment.view.branch.tip
    merging = assign_task(sprint, view, name, assignment.key, base, assignment.agent)
    unheard = replace(merging.item_record, answers=[])  # they are for the revision after this one
    return _Update(sprint, replace(merging, item_record=unheard))


class _Revision(ItemTask):
    may_start_red = True

    def view_if_wanted(self, branch: Branch) -> View:
        return _on_head(self.sprint, super().view_if_wanted(branch), self.assignment.key.id)

    def _standing_landing(self) -> tuple[int, str]:
        firings = self.sprint.state.firings_of(self.assignment.key.id)
        delivered = [record for record in firings if record.pull_request]
        return delivered[-1].id if delivered else 0, self.assignment.view.branch.tip


class _Update(UpdateTask):
    """The item pays for its failure with an attempt."""

    kind, loop, may_start_red = TaskKind.ITEM, "", True

    def view_if_wanted(self, branch: Branch) -> View:
        view = read_view_to_land(self.sprint, branch, self.assignment.view.settings, backlog=False)
        return _on_head(self.sprint, view, self.assignment.key.id)

    def finish(self, record: FiringRecord) -> None:
        self.sprint.forge_read = None  # so that the reply is posted at once
        update_and_plan(self.sprint, read_view(self.sprint))


def _on_head(sprint: StoredSprint, view: View, item_id: str) -> View:
    """The view with the request's branch in place of the sprint's, and a landing for requests."""
    item_record = sprint.state.item(item_id)
    if not (deliveries.is_open(item_record) and (head := deliveries.head_of(sprint, item_record))):
        raise Cancelled("its pull request has ended meanwhile")
    return replace(view, branch=head, settings=replace(view.settings, land="pr"))
