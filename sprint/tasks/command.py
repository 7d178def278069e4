"""A loop's shell command: it runs in the workspace, and its result is its output."""

from sprint.firing.context import Firing, Result
from sprint.firing.task import Work
from sprint.firing.work import begin_work, copy_refs_back, store_work
from sprint.store.endings import Failed
from sprint.store.records import Statement
from sprint.system import process
from sprint.system.text import one_line
from sprint.tasks.loop import LoopTask


class CommandTask(LoopTask):
    def preview(self, firing_id: int) -> tuple[str, str]:
        return f"{self.assignment.name} would run this command.", f"{self.run.spec.command}\n"

    def work(self, firing: Firing) -> Work:
        begin_work(firing)
        result = self.run_command(firing)
        if not result.ending.stopped:
            firing.record.flag(*copy_refs_back(firing))
        firing.record.note_statement(Statement(summary=output_of(result)))
        store_work(firing)
        return Work(warnings=[*self.dropped_files(firing)])

    def run_command(self, firing: Firing) -> Result:
        argv = process.shell(self.run.spec.command)
        return firing.run("command", argv, "command.log", self.timeout)


def output_of(result: Result) -> str:
    """What the command printed. Raises if it failed."""
    if result.ending.ok:
        return result.output
    last_line = one_line(result.output.rpartition("\n")[2], 200)
    raise Failed(f"the command {result.ending}{last_line and ': '}{last_line}", result.output)
