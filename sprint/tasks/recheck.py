"""Running the checks of the sprint's landed items again, since a later item may have undone one."""

from sprint.backlog.model import Item
from sprint.branch.view import read_view
from sprint.firing import baseline
from sprint.firing.context import Firing
from sprint.firing.gate.verify import Red, run_once
from sprint.firing.prepare import CommandFailed
from sprint.firing.task import Task, Work
from sprint.firing.work import begin_work
from sprint.planning import last_steps, parking, reopening
from sprint.planning.assignment import Assignment
from sprint.planning.next_step import update_and_plan
from sprint.remote.sharing import synced
from sprint.settings.message_kinds import MessageKind
from sprint.store.records import FiringRecord, TaskKind
from sprint.store.stored_sprint import StoredSprint
from sprint.system.log_file import first_error
from sprint.system.text import count, listed, one_line
from sprint.workspace import snapshot


class RecheckTask(Task):
    kind = TaskKind.RECHECK
    loop = TaskKind.RECHECK.value

    def __init__(self, sprint: StoredSprint, assignment: Assignment) -> None:
        super().__init__(sprint, assignment)
        self._items = last_steps.items_to_recheck(sprint, assignment.view)
        self.checks = [*dict.fromkeys(check for item in self._items for check in item.checks)]

    def work(self, firing: Firing) -> Work:
        begin_work(firing)
        snapshot.end(firing.workspace)  # so its files are not kept as work
        failures, broken = self._failures(firing), []
        for item in self._items:
            if red := next((failures[check] for check in item.checks if check in failures), None):
                self._reopen(firing, item, red)
                broken.append(item.name)
        if broken:
            return Work(summary=f"Later work broke the check of {listed(broken)}.")
        return Work(summary=f"Ran {count(len(self.checks), 'check')} again, with no failure.")

    def finish(self, record: FiringRecord) -> None:
        update_and_plan(self.sprint, read_view(self.sprint))

    def _failures(self, firing: Firing) -> dict[str, Red]:
        """The checks that fail twice. `verify` runs before them, as it does in the gate."""
        branch, left = self.assignment.view.branch, list(self.checks)
        failures: dict[str, Red] = {}
        failed_once: set[str] = set()
        while left and (red := self._run(firing, left, exact=bool(failed_once))):
            if red.check:
                del left[: left.index(red.check)]
            if red.check not in failed_once:
                failed_once.add(red.check)
            elif red.check:
                failures[left.pop(0)] = red
            else:
                reason = f"{branch.name} fails before ALL CLEAR: {red}; fix that"
                raise baseline.hold(firing, reason, CommandFailed(str(red), red.result.output))
        return failures

    def _run(self, firing: Firing, checks: list[str], *, exact: bool) -> Red | None:
        branch = self.assignment.view.branch
        try:
            return run_once(firing, branch.tip, checks, exact=exact, alone=exact)
        except CommandFailed as failure:
            reason = f"{failure.reason} on {branch.name}; fix it"
            raise baseline.hold(firing, reason, failure) from None

    def _reopen(self, firing: Firing, item: Item, red: Red) -> None:
        """Open the item with the check's output. The second time in a sprint, park it too."""
        sprint, what = self.sprint, f"It landed, but after later work {red}"
        with synced(sprint):
            number = sprint.state.progress.get().sprint
            with sprint.state.transaction(), sprint.state.changing_item(item.key.id) as item_record:
                item_record.answers += [f"{what}:\n\n{red.result.output}"]
                item_record.reopen = what
                is_again, item_record.reopened_in = item_record.reopened_in == number, number
                if not is_again:
                    sprint.announce(MessageKind.WARNING, f"{item.name} is open again. {what}")
            reopening.untick_requested(sprint, read_view(sprint))
            if is_again:
                error = one_line(first_error(red.result.output), 200)
                note = f"{what}, for the second time; items may contradict each other. {error}"
                parking.park(sprint, item.key.id, item.name, parking.note_of(firing.record, note))
