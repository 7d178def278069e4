"""A loop's prompt: an agent answers it, and whatever the agent changes lands."""

from sprint.branch.view import View
from sprint.firing.context import Firing
from sprint.firing.gate.verify import denials_advice
from sprint.firing.outcome_file import AgentReport
from sprint.firing.task import Work
from sprint.planning import continuing
from sprint.planning.assignment import Assignment
from sprint.store.endings import Failed
from sprint.store.records import FiringRecord, Outcome
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.patterns import regex
from sprint.tasks.agent_work import AgentTask, AgentWork
from sprint.tasks.loop import LoopRun, LoopTask
from sprint.tasks.templates import Prompts, describe_call, has_failed
from sprint.workspace.workspace import OUTCOME_FILE

_SLASH_COMMAND = regex(r"/[\w:-]+(?:\s|$)")
_OWN_COMMANDS = (".claude/commands", ".claude/skills", ".gemini/commands", ".agents/skills")


class PromptTask(LoopTask, AgentTask):
    def __init__(self, sprint: StoredSprint, view: View, run: LoopRun) -> None:
        super().__init__(sprint, view, run, run.spec.agent or view.settings.default_agent)
        self.slash_command = run.spec.prompt if _SLASH_COMMAND.match(run.spec.prompt) else ""
        self.copy = _OWN_COMMANDS if self.slash_command else ()
        self.allow += ("Skill",)
        values = {
            "slash_command": self.slash_command,
            "folder": run.spec.folder,
            "item": None,
            "task": run.spec.prompt,
            "prose": (),
            "spec": run.spec,
            "data": run.data,
            "last_result": run.last_result,
            "timeout": self.timeout,
        }
        last = _unfinished_run(sprint.repo, self.assignment)
        told = (r for r in self.assignment.earlier if has_failed(r) or r.outcome == Outcome.PARTIAL)
        earlier = [last] if last else [*told][-1:]
        prompts = Prompts(sprint, self.assignment, values | {"outcome_file": self.outcome_name})
        self._agent = AgentWork(prompts, "loop.md", earlier, last, run.deadline)
        if run.spec.is_self_paced:  # agents store conversations by folder, so it keeps its own
            self.own_workspace = f"loop-{run.id}"

    @property
    def outcome_name(self) -> str:
        return OUTCOME_FILE

    def preview(self, firing_id: int) -> tuple[str, str]:
        return describe_call(self.assignment, firing_id, self.assignment.name), self._agent.preview(
            firing_id
        )

    def work(self, firing: Firing) -> Work:
        report, flags = self._agent.work(firing, self.run.conversation, self.slash_command)
        warnings = self.check_report(firing.record, report)
        return Work(flags=flags, warnings=[*warnings, *self.dropped_files(firing)])

    def check_report(self, record: FiringRecord, report: AgentReport) -> list[str]:
        """Require a status, and warn of denied tools, since the agent often says "done" anyway."""
        if not report.status and report.wake_in is None:
            reason = f"the agent wrote no status to {self.outcome_name}{denials_advice(record)}"
            raise Failed(reason, record.summary)
        if not record.denials:
            return []
        calls = ", ".join(f"`{call}`" for call in record.denials[:3])
        return [f"the agent was denied {calls}; create the job again with --allow"]


def _unfinished_run(repo: Repository, assignment: Assignment) -> FiringRecord | None:
    """A loop's work goes on within one run. After a failure, the next run is a new one."""
    last = continuing.last_work(repo, assignment)
    since = [record.outcome for record in assignment.earlier if last and record.id >= last.id]
    return last if all(each.goes_on or each == Outcome.PARKED for each in since) else None
