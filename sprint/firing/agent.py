"""Calling the task's agent, and what its verdict and its report mean for the firing."""

from collections.abc import Callable
from datetime import datetime

from sprint import agents
from sprint.agents.protocol import VerdictKind
from sprint.firing import outcome_file, statement
from sprint.firing.agent_run import AgentRun, Prompt, run_agent
from sprint.firing.context import Firing
from sprint.firing.outcome_file import AgentReport
from sprint.planning import budget
from sprint.store.endings import Cancelled, Failed, Held, Parked
from sprint.store.records import Conversation, HoldKind
from sprint.system.text import digest, one_line


def call_agent(
    firing: Firing,
    prompt: Callable[[bool], Prompt],
    conversation: Conversation | None = None,
    deadline: datetime | None = None,
) -> AgentReport:
    """Run the agent and return its report. Raises unless it finished or reported `partial`.

    `prompt` is told whether the conversation goes on. `deadline` ends the jobs that it schedules.
    """
    name = firing.record.agent
    resume = conversation if conversation and _can_resume(firing, conversation) else None
    run = run_agent(firing, name, prompt(bool(resume)), "agent", resume)
    has_failed = run.verdict.kind in (VerdictKind.FAILED, VerdictKind.PROGRAM)
    if resume and has_failed and not (run.progress.used_a_tool or run.was_cut_off):
        resume = None  # the agent no longer has that conversation, or it has grown too long
        run = run_agent(firing, name, prompt(False), "agent")
    firing.record.note_statement(statement.of_worker(firing, run, resume, deadline))
    require_success(firing, run)
    _require_known_status(run.report)
    return run.report


def require_success(firing: Firing, run: AgentRun) -> None:
    if run.was_cut_off:
        firing.check_stop()
    kind, reason = run.verdict.kind, run.verdict.reason
    if kind == VerdictKind.DONE:
        return
    if kind != VerdictKind.FAILED:
        cause = HoldKind(kind)
        reason = f"{run.agent}: {one_line(reason, 400)}{_advice(firing, cause)}"
        raise Held(cause, reason, run.output, until=run.verdict.until, agent=run.agent)
    if run.verdict.over_budget and (hold := budget.hold(firing.sprint, firing.settings.budget)):
        raise Cancelled(hold.reason)
    if run.report.status not in ("blocked", "partial"):
        raise Failed(reason, "" if run.progress.finished else run.output)


def _advice(firing: Firing, cause: HoldKind) -> str:
    if cause == HoldKind.LOGIN:
        return "; log in, then run `sprint resume`"
    if cause == HoldKind.PROGRAM and firing.settings.sandbox.enabled:
        return "; if the sandbox hides a file that it needs, name that in `sandbox.read`"
    return ""


def _require_known_status(report: AgentReport) -> None:
    if report.status == "blocked":
        question = outcome_file.joined(report.question or report.summary)
        raise Parked(question or "the agent says that it is blocked, but not by what")
    if report.status not in ("", "done", "already-done", "partial"):
        reason = f"the agent reported {one_line(report.status, 40)!r} instead of 'done'"
        raise Failed(reason, outcome_file.joined(report.summary))


def _can_resume(firing: Firing, conversation: Conversation) -> bool:
    description = agents.describe(firing.settings.profiles[firing.record.agent])
    is_here = conversation.folder == digest(firing.site.path)
    is_theirs = conversation.agent == firing.record.agent
    return is_theirs and (is_here or description.resumes_in_any_folder)
