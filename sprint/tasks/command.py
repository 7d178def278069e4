"""A loop's shell command: it runs in the workspace, and its result is the end of its output."""

from sprint.branch.view import View
from sprint.firing.context import Firing
from sprint.firing.work import begin_work, copy_refs_back, store_work
from sprint.settings.schema import Sandbox
from sprint.store.endings import Failed
from sprint.store.project import Project
from sprint.system import process
from sprint.system.text import one_line
from sprint.tasks.loop import LoopRun, LoopTask


class CommandTask(LoopTask):
    def __init__(self, project: Project, view: View, run: LoopRun) -> None:
        super().__init__(project, view, run)
        if self.sandbox.enabled and not run.spec.sandbox:  # it must find no file of an agent's
            self.sandbox, self.own_workspace = Sandbox(enabled=False), f"loop-{run.id}"

    def preview(self, firing_id: int) -> tuple[str, str]:
        return f"{self.plan.name} would run this command.", f"{self.run.spec.command}\n"

    def work(self, firing: Firing) -> None:
        argv = process.shell(self.run.spec.command)
        begin_work(firing)
        result = firing.run("command", argv, "command.log", self.timeout)
        if not result.ending.stopped:
            copy_refs_back(firing)
        if not result.ending.ok:
            last_line = one_line(result.output.rpartition("\n")[2], 200)
            reason = f"the command {result.ending}{last_line and ': '}{last_line}"
            raise Failed(reason, result.output)
        firing.record.summary = result.output
        store_work(firing)
