"""The work of a task that an agent does: starting clean or from earlier work, and repairing."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property, partial

from msgspec import Struct

from sprint.firing import outcome_file
from sprint.firing.agent import call_agent
from sprint.firing.agent_run import Prompt
from sprint.firing.context import Firing
from sprint.firing.outcome_file import AgentReport
from sprint.firing.task import Task
from sprint.firing.work import Start, begin_work, is_unchanged, store_work
from sprint.planning import continuing
from sprint.store.endings import Failed, FailedGate, Partial
from sprint.store.records import Conversation, FiringRecord
from sprint.store.repository import Repository
from sprint.system.debug import ignoring
from sprint.system.patterns import regex
from sprint.system.text import one_line
from sprint.tasks import diffs
from sprint.tasks.templates import Prompts
from sprint.workspace import paths

_GATE_STEP = regex(rb"\n== (?:hooks|verify|check)\n")
_MAX_DIFF = 60_000
_LOGS = ".git/sprint-logs"  # in the workspace, since a sandbox hides the real logs


class AgentWork(Struct, dict=True):
    prompts: Prompts
    template: str
    earlier: list[FiringRecord]  # the firings that the prompt tells of
    last: FiringRecord | None  # the firing whose work may be continued
    deadline: datetime | None = None  # for the jobs that the agent asks to schedule

    @cached_property
    def repairs(self) -> int:
        setting = self.prompts.assignment.view.settings.repairs
        return int(self._is_built_in) if setting is None else setting

    @cached_property
    def must_explain_old_tests(self) -> bool:
        setting = self.prompts.assignment.view.settings.old_tests
        return self._is_built_in if setting is None else setting == "explain"

    @cached_property
    def continued(self) -> FiringRecord | None:
        assignment = self.prompts.assignment
        setting = assignment.view.settings.continue_work
        is_on = self._is_built_in if setting is None else setting
        if self.last and continuing.should_continue(assignment, self.last, continue_work=is_on):
            return self.last
        return None

    def preview(self, firing_id: int) -> str:
        return self._prompt(firing_id, Start("", has_earlier_work=bool(self.continued)))

    def check_templates(self, firing_id: int) -> None:
        """Raise the error of a mistake in one of the project's own templates."""
        if self.prompts.is_own(self.template) or self.prompts.is_own("earlier.md"):
            self.preview(firing_id)
        if self.prompts.is_own("repair.md"):
            self._repair_text(FailedGate(), "", "", is_resumed=True)
        if self.prompts.is_own("told.md"):
            self._told_text(is_resumed=True)
        if self.prompts.assignment.view.settings.review and self.prompts.is_own("review.md"):
            self.prompts.render("review.md", diff="", old_tests="", test_changes="", objections=[])

    def work(
        self, firing: Firing, conversation: Conversation | None = None, slash_command: str = ""
    ) -> tuple[AgentReport, list[str]]:
        """Call the agent and store its work. Returns its report, and flags."""
        record, continued = firing.record, self.continued
        start = begin_work(firing, continued.work if continued else "")
        if continued and start.has_earlier_work:
            record.continue_from(continued)
        for each in self.earlier:
            self._copy_log(firing, each.id)
        prompt = Prompt(self._prompt(record.id, start), slash_command)
        report = call_agent(firing, lambda _: prompt, conversation, self.deadline)
        self._store(firing, start, report)
        if not record.continues or report.status or not is_unchanged(firing, start):
            return report, []
        # It was given earlier work, and neither changed it nor called it done.
        if continuing.was_partial(self.prompts.assignment):
            raise Failed("no change to the unfinished work, and no report", record.summary)
        flag = f"the agent left the work of firing {record.continues} as it was, unreported"
        return report, [flag]

    def repair(self, firing: Firing, failure: FailedGate, base: str) -> None:
        """Give the agent the failure, with its work on top of this commit."""
        record = firing.record
        if not (start := begin_work(firing, record.work, base)).has_earlier_work:
            raise failure
        log, reason_before = self._copy_log(firing, record.id), record.test_changes
        text = partial(self._repair_text, failure, log, record.summary)
        self._go_on(firing, start, f"repair {len(record.repairs)}", text)
        if is_unchanged(firing, start) and record.test_changes == reason_before:
            raise failure

    def resume(self, firing: Firing) -> AgentReport:
        """Give the agent what the owner has said, with its work as it left it."""
        work = firing.record.work
        start = begin_work(firing, work, firing.sprint.git.resolve(f"{work}^"))
        return self._go_on(firing, start, "told something", self._told_text)

    def _go_on(
        self, firing: Firing, start: Start, heading: str, text: Callable[[bool], str]
    ) -> AgentReport:
        """Call the agent again: in the same conversation, or else with the whole prompt first."""
        record = firing.record
        for each in self.earlier:
            self._copy_log(firing, each.id)

        def prompt(is_resumed: bool) -> Prompt:
            whole = "" if is_resumed else f"{self._prompt(record.id, start, is_repair=True)}\n"
            return Prompt(firing.secrets.mask(whole + text(is_resumed)))

        for log in ("agent.log", "agent-prompt.md", "gate.log"):
            firing.write_heading(heading, log)
        report = call_agent(firing, prompt, record.conversation, self.deadline)
        self._store(firing, start, report)
        return report

    @cached_property
    def _is_built_in(self) -> bool:
        """A shell agent or a custom prompt was written for one call and a clean start."""
        assignment = self.prompts.assignment
        profile = assignment.view.settings.profiles.get(assignment.agent)
        return bool(profile and profile.kind) and not self.prompts.is_own(self.template)

    def _store(self, firing: Firing, start: Start, report: AgentReport) -> None:
        store_work(firing)
        if report.status != "partial":
            return
        if is_unchanged(firing, start):
            raise Failed("the agent reported `partial`, but changed no file", firing.record.summary)
        raise as_partial(report)

    def _prompt(self, firing_id: int, start: Start, *, is_repair: bool = False) -> str:
        sprint, assignment, last = self.prompts.sprint, self.prompts.assignment, self.last
        logged = (r.id for r in self.earlier if _gate_log(sprint.repo, r.id))
        values: dict[str, object] = {
            "firing": firing_id,
            "earlier": self.earlier,
            "diff": diffs.for_prompt(sprint.git, last.work, _MAX_DIFF) if last else "",
            "earlier_work": last.kept_work if last else "",
            "continued": start.has_earlier_work and not is_repair,
            "repairing": is_repair,
            "conflicts": [one_line(path) for path in start.conflicts],
            "stuck": bool(last and continuing.is_stuck(assignment, last)),
            "logs": {number: f"{_LOGS}/{number}.log" for number in logged},
        }
        tries = self.prompts.render("earlier.md", **values) if self.earlier else ""
        return self.prompts.render(self.template, earlier_tries=tries, **values)

    def _repair_text(self, failure: FailedGate, log: str, summary: str, is_resumed: bool) -> str:
        values = {"reason": failure.reason, "output": failure.output, "log": log}
        return self.prompts.render("repair.md", resumed=is_resumed, summary=summary, **values)

    def _told_text(self, is_resumed: bool) -> str:
        return self.prompts.render("told.md", resumed=is_resumed)

    def _copy_log(self, firing: Firing, firing_id: int) -> str:
        """Returns the copy's path, or nothing if that firing has no log of its gate here."""
        if not (log := _gate_log(firing.repo, firing_id)):
            return ""
        paths.write(firing.workspace.path, copy := f"{_LOGS}/{firing_id}.log", log)
        return copy


class AgentTask(Task):
    """A task whose change an agent writes, so that it can be reviewed and repaired."""

    _agent: AgentWork

    def begin(self, firing_id: int) -> None:
        with ignoring("the prompts are then compiled each time", OSError):
            self._agent.prompts.cache.mkdir(exist_ok=True)
        self._agent.check_templates(firing_id)

    def must_explain_old_tests(self) -> bool:
        return self._agent.must_explain_old_tests

    def review_prompt(self, record: FiringRecord) -> str:
        return self._agent.prompts.review(record)

    def repairs_allowed(self) -> int:
        return self._agent.repairs

    def repair(self, firing: Firing, failure: FailedGate, base: str) -> None:
        self._agent.repair(firing, failure, base)


def _gate_log(repo: Repository, firing_id: int) -> bytes:
    """Empty if no gate ran. The log may then still hold the `setup` that came before the agent."""
    with ignoring("it ran elsewhere, or its logs were pruned", FileNotFoundError):
        log = (repo.logs_of(firing_id) / "gate.log").read_bytes()
        record = repo.state.firing(firing_id)
        failed_setup = record and any("`setup`" in x for x in (record.reason, *record.repairs))
        return log if failed_setup or _GATE_STEP.search(log) else b""
    return b""


def as_partial(report: AgentReport) -> Partial:
    left = one_line(outcome_file.joined(report.notes or report.summary), 300)
    return Partial(f"the agent did a part{left and ': '}{left}")
