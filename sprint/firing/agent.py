"""Agent: one run in the workspace, judged by its events, its report and its diff."""

import json
import os
import shutil
import time
from dataclasses import dataclass
from datetime import datetime

from sprint import agents
from sprint.agents import allowed_commands
from sprint.agents.protocol import Agent, Brief, Progress, Verdict, VerdictKind, simple_commands
from sprint.firing import outcome_file
from sprint.firing.context import Firing
from sprint.firing.credentials import agent_variables
from sprint.firing.outcome_file import Report
from sprint.planning import budget
from sprint.store.endings import Cancelled, Failed, Held, Parked
from sprint.store.records import Conversation, HoldKind, Request
from sprint.system import process
from sprint.system.text import head, one_line
from sprint.workspace import paths, snapshot
from sprint.workspace.sandbox import logins
from sprint.workspace.sandbox.executor import AgentRun
from sprint.workspace.workspace import OUTCOME_FILE

_LINGER = 5.0  # seconds that an agent may take to exit after its closing event
_LOGIN_SYNC = 1.0  # seconds; other workers need a renewed login at once
_MAX_SUMMARY = 4000
_MAX_NOTES = 600
_MAX_FOLLOWUPS = 5
_MAX_REQUESTS = 3
_HOLD_ADVICE = {HoldKind.LOGIN: "; log in, then run `sprint resume`"}


@dataclass(frozen=True)
class Run:
    agent: str
    verdict: Verdict
    progress: Progress
    report: outcome_file.Report
    output: str


def call_agent(
    firing: Firing,
    prompt: str,
    conversation: Conversation | None = None,
    deadline: datetime | None = None,
) -> Report:
    """Returns only if the agent has finished. `deadline` ends the jobs that it asks to schedule."""
    name = firing.record.agent
    resume = conversation if conversation and conversation.agent == name else None
    run = run_agent(firing, name, prompt, "agent", resume)
    has_failed = run.verdict.kind in (VerdictKind.FAILED, VerdictKind.PROGRAM)
    if resume and has_failed and not run.progress.action:
        resume = None  # the agent no longer has that conversation
        run = run_agent(firing, name, prompt, "agent")
    firing.record.conversation = _conversation(run, resume)
    _take_report(firing, run)
    if firing.settings.self_schedule:
        firing.record.requests = _requests(firing, run.report, deadline)
    require_success(firing, run)
    _require_done(run)
    return run.report


def run_agent(
    firing: Firing, name: str, prompt: str, role: str, resume: Conversation | None = None
) -> Run:
    firing.check_stop()
    firing.doing(role)
    agent = agents.for_profile(firing.settings.profiles[name])
    command = _command(firing, name, agent, prompt, resume)
    description = agents.describe(firing.settings.profiles[name])
    command = firing.workspace.executor.wrap(command, AgentRun(description, role, bool(resume)))
    with firing.open_log(f"{role}-prompt.md") as log:
        log.write(command.stdin)
    firing.record.called = True
    firing.save()
    try:
        ending, output, errors = _supervise(firing, agent, command, role)
    finally:
        logins.sync(firing.workspace.private)
        _add_cost(firing, agent.progress.usd, agent.progress.tokens)
    if not agent.progress.finished and not ending.ok:
        firing.check_stop()
    verdict = agent.judge(ending, errors, firing.project.clock())
    try:
        if snapshot.is_deleted(firing.workspace):
            raise Failed("it deleted its workspace")
        report = outcome_file.take(firing.workspace.path / OUTCOME_FILE)
    except Failed as unreadable:
        report = outcome_file.Report()
        verdict = (
            Verdict(VerdictKind.FAILED, unreadable.reason)
            if verdict.kind == VerdictKind.DONE
            else verdict
        )
    if agent.progress.usd is None and agent.progress.tokens is None:
        _add_cost(firing, report.usd, report.tokens)
    if ending.stopped and report.status and not agent.progress.finished:
        verdict = Verdict(VerdictKind.DONE)  # it reported, and then hung
    return Run(name, verdict, agent.progress, report, output)


def require_success(firing: Firing, run: Run) -> None:
    kind, reason = run.verdict.kind, run.verdict.reason
    if kind == VerdictKind.DONE:
        return
    if kind != VerdictKind.FAILED:
        cause = HoldKind(kind)
        reason = f"{run.agent}: {one_line(reason, 400)}{_HOLD_ADVICE.get(cause, '')}"
        raise Held(cause, reason, run.output, until=run.verdict.until, agent=run.agent)
    if run.verdict.over_budget and (hold := budget.hold(firing.project, firing.settings.budget)):
        raise Cancelled(hold.reason)
    if run.report.status != "blocked":
        raise Failed(reason, "" if run.progress.finished else run.output)


def _require_done(run: Run) -> None:
    status = run.report.status
    if status == "blocked":
        question = outcome_file.joined(run.report.question or run.report.summary)
        raise Parked(question or "the agent says that it is blocked, but not by what")
    if status not in ("", "done", "already-done"):
        summary = outcome_file.joined(run.report.summary)
        raise Failed(f"the agent reported {one_line(status, 40)!r} instead of 'done'", summary)


def _conversation(run: Run, resumed: Conversation | None) -> Conversation | None:
    progress, before = run.progress, resumed or Conversation(run.agent, "")
    usd, tokens = before.usd + (progress.usd or 0), before.tokens + (progress.tokens or 0)
    return Conversation(run.agent, progress.session, usd, tokens) if progress.session else resumed


def _command(
    firing: Firing, name: str, agent: Agent, prompt: str, resume: Conversation | None
) -> process.Command:
    settings, top = firing.settings, firing.workspace.path
    profile, sandbox = settings.profiles[name], firing.task.sandbox
    (scratch := paths.make_room(top, ".git/agent")).mkdir()
    usd_left = budget.usd_left(firing.project, settings.budget, firing.record.item_id)
    launch = agent.launch(Brief(top, scratch, _allowed(firing), usd_left, resume, sandbox.enabled))
    own = agent_variables(settings, profile, firing.outside_env, firing.checkout, firing.secrets)
    env = firing.env | own | launch.env | {"SPRINT_OUTCOME": str(top / OUTCOME_FILE)}
    program, *arguments = (*profile.wrap, *launch.argv)
    # Found on our own PATH, since the agent itself may live in the checkout's virtual environment.
    found = not sandbox.command and shutil.which(program, path=profile.env.get("PATH"))
    argv = [os.path.abspath(found) if found else program, *arguments]  # noqa: PTH100
    return process.Command(argv, top, env, prompt.encode(errors="replace"))


def _allowed(firing: Firing) -> tuple[str, ...] | None:
    settings = firing.settings
    if settings.permissions == "full":
        return None
    lines = (settings.verify, settings.setup, *firing.task.checks)
    own = [part for line in lines for part in simple_commands(line)]
    usual = allowed_commands.by_default(firing.workspace.path)
    return tuple(dict.fromkeys((*own, *usual, *settings.allow)))


def _supervise(
    firing: Firing, agent: Agent, command: process.Command, role: str
) -> tuple[process.Exit, str, str]:
    last_heard = synced = time.monotonic()
    errors = bytearray()

    def on_stdout(data: bytes) -> None:
        nonlocal last_heard
        before, was_finished = agent.progress.action, agent.progress.finished
        log.write(data)
        agent.read(data)
        last_heard = last_heard if was_finished else time.monotonic()
        if agent.progress.action != before:
            firing.doing(f"{role}: {agent.progress.action[:400]}")

    def on_stderr(data: bytes) -> None:
        log.write(data)
        errors[:] = (errors + data)[-4000:]

    def lingers() -> bool:
        nonlocal synced
        if time.monotonic() - synced > _LOGIN_SYNC:
            synced = time.monotonic()
            logins.sync(firing.workspace.private)
        return agent.progress.finished and time.monotonic() - last_heard > _LINGER

    with firing.open_log(f"{role}.log") as log:
        ending = firing.supervise(command, firing.task.timeout, on_stdout, on_stderr, lingers)
    return ending, log.tail(2000), firing.secrets.mask(errors.decode(errors="replace"))


def _add_cost(firing: Firing, usd: float | None, tokens: int | None) -> None:
    record = firing.record
    if usd is not None:
        record.usd = (record.usd or 0) + usd
    if tokens is not None:
        record.tokens = (record.tokens or 0) + tokens
    if usd or tokens:
        firing.save()


def _requests(firing: Firing, report: Report, deadline: datetime | None) -> list[Request]:
    wishes = report.schedule if isinstance(report.schedule, list) else [report.schedule]
    texts = [firing.secrets.mask(json.dumps(wish)) for wish in wishes if wish][:_MAX_REQUESTS]
    return [Request(firing.record.id, text, deadline) for text in dict.fromkeys(texts)]


def _take_report(firing: Firing, run: Run) -> None:
    record, report, mask = firing.record, run.report, firing.secrets.mask
    record.summary = head(
        mask(outcome_file.joined(report.summary) or run.progress.summary), _MAX_SUMMARY
    )
    record.notes = one_line(mask(outcome_file.joined(report.notes)), _MAX_NOTES)
    proposals = outcome_file.lines(report.followups)[:_MAX_FOLLOWUPS]
    record.followups = [one_line(mask(text), _MAX_NOTES) for text in proposals]
    record.wake_in = report.wake_in
    record.wake_reason = one_line(mask(outcome_file.joined(report.reason)), _MAX_NOTES)
    record.denials = [mask(call) for call in run.progress.denials]
