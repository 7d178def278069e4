"""A loop's shell command: it runs in the workspace, and its result is the end of its output."""

from sprint.firing.context import Firing
from sprint.firing.work import changing_files
from sprint.store.endings import Failed
from sprint.system import process
from sprint.system.text import one_line
from sprint.tasks.loop import LoopTask


class CommandTask(LoopTask):
    def preview(self, firing_id: int) -> tuple[str, str]:
        return f"{self.plan.name} would run this command.", f"{self.run.spec.command}\n"

    def work(self, firing: Firing) -> None:
        argv = process.shell(self.run.spec.command)
        with changing_files(firing):
            command = process.Command(argv, firing.worktree.path, firing.env)
            result = firing.execute("command", command, "command.log", self.timeout)
            if not result.ending.ok:
                last_line = one_line(result.output.rpartition("\n")[2], 200)
                reason = f"the command {result.ending}{last_line and ': '}{last_line}"
                raise Failed(reason, result.output)
            firing.record.summary = result.output
