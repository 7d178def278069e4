"""What is kept of an agent's report: its texts within their limits, and with the secrets masked."""

import json
from datetime import datetime

from sprint.firing import outcome_file
from sprint.firing.agent_run import AgentRun
from sprint.firing.context import Firing
from sprint.firing.outcome_file import AgentReport, Text
from sprint.store.records import Conversation, Request, ReviewerSaid, Statement
from sprint.system.text import digest, head, one_line, printable, shortened

_MAX_SUMMARY = 4000
_MAX_QUESTION = 4000
_MAX_OBJECTIONS = 8000
_MAX_LINE = 600
_MAX_LINES = 20  # decisions or remarks of one run
_MAX_ITEMS = 100
_MAX_REQUESTS = 3


def of_worker(
    firing: Firing, run: AgentRun, resumed: Conversation | None, deadline: datetime | None
) -> Statement:
    """The statement of the agent that does the task. `deadline` ends the jobs that it asks for."""
    report, mask = run.report, firing.secrets.mask
    summary = outcome_file.joined(report.summary)
    if not (summary or firing.record.summary or run.was_cut_off):
        summary = run.progress.summary
    may_propose = firing.task.may_propose
    may_schedule = may_propose and firing.settings.self_schedule
    has_unused_items = may_propose or report.status == "partial"
    return Statement(
        summary=shortened(mask(summary), _MAX_SUMMARY),
        notes=_line(firing, report.notes),
        test_changes=_line(firing, report.test_changes),
        subject=_line(firing, report.subject),
        question=_paragraphs(firing, report.question, _MAX_QUESTION),
        decisions=_lines(firing, report.decisions),
        followups=_lines(firing, report.followups) if may_propose else [],
        proposed_items=_items(firing, report) if has_unused_items else [],
        denials=[*map(mask, run.progress.denials)],
        conversation=_conversation(firing, run, resumed),
        wake_in=report.wake_in,
        wake_reason=_line(firing, report.reason),
        requests=_requests(firing, report, deadline) if may_schedule else [],
    )


def of_reviewer(firing: Firing, report: AgentReport) -> ReviewerSaid:
    if report.status != "approved":
        objections = report.objections or report.summary
        return ReviewerSaid(objections=_paragraphs(firing, objections, _MAX_OBJECTIONS))
    texts = (report.summary, report.objections, report.notes, report.followups)
    return ReviewerSaid(
        remarks=[line for text in texts for line in _lines(firing, text)],
        question=_paragraphs(firing, report.question, _MAX_QUESTION),
        decisions=_lines(firing, report.decisions),
    )


def _line(firing: Firing, text: Text) -> str:
    return one_line(firing.secrets.mask(outcome_file.joined(text)), _MAX_LINE)


def _lines(firing: Firing, text: Text) -> list[str]:
    return [_line(firing, each) for each in outcome_file.lines(text)[:_MAX_LINES]]


def _paragraphs(firing: Firing, text: Text, limit: int) -> str:
    return head(printable(firing.secrets.mask(outcome_file.joined(text))).strip(), limit)


def _items(firing: Firing, report: AgentReport) -> list[str]:
    """A line for each of the report's `items`, whatever their shape."""
    items = report.items if isinstance(report.items, list) else []
    return [_line(firing, _describe(item)) for item in items[:_MAX_ITEMS]]


def _describe(item: object) -> str:
    if not isinstance(item, dict):
        return str(item)
    details = item.get("details")
    parts = [item.get("description"), *(details if isinstance(details, list) else [details])]
    text = "; ".join(str(part) for part in parts if part)
    return " — ".join(filter(None, (str(item.get("name") or ""), text)))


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
