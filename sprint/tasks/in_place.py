"""Jobs that run in a folder of the user's own, with no workspace, no gate and no commit."""

from sprint.firing.agent import call_agent
from sprint.firing.agent_run import Prompt
from sprint.firing.context import Firing
from sprint.firing.task import Work
from sprint.store.endings import Failed, Held
from sprint.store.records import HoldKind
from sprint.system import files
from sprint.tasks.agent_work import as_partial
from sprint.tasks.command import CommandTask, output_of
from sprint.tasks.loop import LoopTask
from sprint.tasks.prompt import PromptTask
from sprint.workspace.site import Folder, Site


class _InPlace(LoopTask):
    @property
    def outcome_name(self) -> str:
        """Several jobs may share the folder."""
        return f".sprint-outcome-{self.run.id}.json"

    def site(self, firing: Firing) -> Site:
        path = (self.sprint.repo.default_folder / files.expand_home(self.run.spec.folder)).resolve()
        return Folder(path, path / self.outcome_name, firing.workspace)

    def open_folder(self, firing: Firing) -> None:
        if firing.site.is_deleted():
            raise Failed(f"its folder {firing.site.path} is gone; restore it, or delete the job")
        if problem := firing.site.executor.problem():
            raise Held(HoldKind.PROGRAM, problem)


class CommandInPlace(_InPlace, CommandTask):
    def work(self, firing: Firing) -> Work:
        self.open_folder(firing)
        return Work(summary=output_of(self.run_command(firing)))


class PromptInPlace(_InPlace, PromptTask):
    def work(self, firing: Firing) -> Work:
        self.open_folder(firing)
        files.remove(firing.site.outcome_file)  # a killed run may have left one
        prompt = Prompt(self.preview(firing.record.id)[1], self.slash_command)
        report = call_agent(firing, lambda _: prompt, self.run.conversation, self.run.deadline)
        if report.status == "partial":
            raise as_partial(report)
        return Work(warnings=self.check_report(firing.record, report))
