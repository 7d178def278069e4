"""A loop's prompt: an agent answers it, and whatever the agent changes lands."""

from sprint.branch.view import View
from sprint.firing.agent import call_agent
from sprint.firing.context import Firing
from sprint.firing.work import changing_files
from sprint.store.endings import Failed
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.tasks.loop import LoopRun, LoopTask
from sprint.tasks.templates import Prompts, describe_call, has_failed
from sprint.workspace.workspace import OUTCOME_FILE


class PromptTask(LoopTask):
    def __init__(self, project: Project, view: View, run: LoopRun) -> None:
        super().__init__(project, view, run, run.spec.agent or view.settings.default_agent)
        values = {"item": None, "task": run.spec.prompt, "prose": ()}
        self._prompts = Prompts(project, self.plan, values)
        if run.spec.is_self_paced:  # agents store conversations by folder, so it keeps its own
            self.own_workspace = f"loop-{run.id}"

    def preview(self, firing_id: int) -> tuple[str, str]:
        return describe_call(self.plan, firing_id, self.plan.name), self._prompt(firing_id)

    def begin(self, record: FiringRecord) -> None:
        self._prompts.check("loop.md", lambda: self._prompt(record.id))

    def work(self, firing: Firing) -> None:
        run, record = self.run, firing.record
        with changing_files(firing):
            report = call_agent(firing, self._prompt(record.id), run.conversation, run.deadline)
            if not report.status and report.wake_in is None:
                raise Failed(f"the agent wrote no status to {OUTCOME_FILE}", record.summary)

    def review_prompt(self, work: str) -> str:
        return self._prompts.review(work)

    def _prompt(self, firing_id: int) -> str:
        return self._prompts.render(
            "loop.md",
            firing=firing_id,
            earlier=[record for record in self.plan.earlier if has_failed(record)][-1:],
            spec=self.run.spec,
            data=self.run.data,
            last_result=self.run.last_result,
        )
