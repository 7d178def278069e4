"""Calling the task's agent, and what its verdict and its report mean for the firing."""

import json
from collections.abc import Callable
from datetime import datetime

from sprint import agents
from sprint.agents.protocol import VerdictKind
from sprint.firing import outcome_file
from sprint.firing.agent_run import AgentRun, Prompt, run_agent
from sprint.firing.context import Firing
from sprint.firing.outcome_file import AgentReport
from sprint.planning import budget
from sprint.store.endings import Cancelled, Failed, Held, Parked
from sprint.store.records import Conversation, HoldKind, Request, Statement
from sprint.system.text import digest, one_line, shortened

_MAX_SUMMARY = 4000
_MAX_NOTES = 600
_MAX_REQUESTS = 3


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
    if resume and has_failed and not run.progress.used_a_tool:
        resume = None  # the agent no longer has that conversation, or it has grown too long
        run = run_agent(firing, name, prompt(False), "agent")
    firing.record.note_statement(_statement(firing, run, resume, deadline))
    require_success(firing, run)
    _require_known_status(run.report)
    return run.report


def require_success(firing: Firing, run: AgentRun) -> None:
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


def _conversation(
    firing: Firing, run: AgentRun, resumed: Conversation | None
) -> Conversation | None:
    progress, before = run.progress, resumed or Conversation(run.agent, "")
    if not progress.session:
        return resumed
    usd, tokens = before.usd + (progress.usd or 0), before.tokens + (progress.tokens or 0)
    return Conversation(run.agent, progress.session, usd, tokens, digest(firing.site.path))


def _requests(firing: Firing, report: AgentReport, deadline: datetime | None) -> list[Request]:
    wishes = report.schedule if isinstance(report.schedule, list) else [report.schedule]
    texts = [firing.secrets.mask(json.dumps(wish)) for wish in wishes if wish][:_MAX_REQUESTS]
    return [Request(firing.record.id, text, deadline) for text in dict.fromkeys(texts)]


def _statement(
    firing: Firing, run: AgentRun, resumed: Conversation | None, deadline: datetime | None
) -> Statement:
    report, mask = run.report, firing.secrets.mask

    def line(text: outcome_file.Text) -> str:
        return one_line(mask(outcome_file.joined(text)), _MAX_NOTES)

    summary = outcome_file.joined(report.summary)
    if not (summary or firing.record.summary):
        summary = run.progress.summary
    may_propose = firing.task.may_propose
    may_schedule = may_propose and firing.settings.self_schedule
    return Statement(
        summary=shortened(mask(summary), _MAX_SUMMARY),
        notes=line(report.notes),
        test_changes=line(report.test_changes),
        followups=[*map(line, outcome_file.lines(report.followups))] if may_propose else [],
        denials=[*map(mask, run.progress.denials)],
        conversation=_conversation(firing, run, resumed),
        wake_in=report.wake_in,
        wake_reason=line(report.reason),
        requests=_requests(firing, report, deadline) if may_schedule else [],
    )
