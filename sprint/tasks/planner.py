"""Tasks in which an agent reads the project and proposes items: a new plan, and the audit."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sprint.backlog import drafts, old_starter
from sprint.backlog.drafts import Draft
from sprint.branch import add_items
from sprint.branch.documents import Document
from sprint.branch.view import View, read_view_of_any_size
from sprint.firing import outcome_file
from sprint.firing.agent import call_agent
from sprint.firing.agent_run import Prompt
from sprint.firing.context import Firing
from sprint.firing.outcome_file import AgentReport
from sprint.firing.task import Task, Work
from sprint.firing.work import begin_work
from sprint.planning import last_steps, notes
from sprint.planning.assignment import Assignment, Idle, assign_task
from sprint.planning.next_step import update_and_plan
from sprint.planning.readiness import why_agent_waits
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Failed
from sprint.store.records import FiringRecord, ReviewerSaid, TaskKind, loop_key
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.closing_words import disarmed
from sprint.system.errors import SprintError
from sprint.system.text import count, head, one_line
from sprint.tasks import background
from sprint.tasks.templates import Prompts
from sprint.workspace import snapshot

MAX_PLANNED = 100
_MAX_BACKLOG = 200_000  # characters in a prompt
_ORIGIN = "the agent's plan"


class Goal(Struct, frozen=True):
    text: str
    file: str = ""
    document: str = ""  # that file's text


class _Proposed(Struct):
    name: str
    description: str
    details: outcome_file.Text = None
    needs: outcome_file.Text = None
    check: outcome_file.Text = None


class _Proposing(Task):
    """Whatever the agent edits is discarded."""

    may_propose = False

    def __init__(
        self,
        sprint: StoredSprint,
        assignment: Assignment,
        template: str,
        values: Mapping[str, object],
        left_out: str = "",  # a file of the backlog that the prompt has already
    ):
        super().__init__(sprint, assignment)
        self.loop = assignment.name
        view, said = assignment.view, notes.for_prompts(sprint)
        earlier = background.of_earlier_sprints(sprint, view)
        files = (each for each in view.documents if each.name != left_out)
        plans = (background.current_plan(view, each, earlier) for each in files)
        backlog = old_starter.removed_from("\n\n".join(filter(None, plans)))
        common = {
            "timeout": self.timeout,
            "backlog": head(backlog, _MAX_BACKLOG),
            "decisions": background.decisions(said),
            "remarks": background.remarks(said),
        }
        self._prompts, self._template = Prompts(sprint, assignment, {**common, **values}), template

    def begin(self, firing_id: int) -> None:
        self._prompts.render(self._template)  # a mistake in it then costs nothing

    def propose(self, firing: Firing) -> list[Draft]:
        begin_work(firing)
        snapshot.end(firing.workspace)  # so its files are not kept as work
        report = call_agent(firing, lambda _: Prompt(self._prompts.render(self._template)))
        return _drafts(report, firing)

    def as_markdown(self, proposed: list[Draft]) -> str:
        try:
            existing = read_view_of_any_size(self.sprint).backlog.items
            markdown = drafts.as_markdown(proposed, existing, _ORIGIN)
            add_items.parse_section(markdown, _ORIGIN)
        except SprintError as error:
            raise Failed(str(error)) from None
        return markdown


class PlanTask(_Proposing):
    kind = TaskKind.PLAN

    def work(self, firing: Firing) -> Work:
        record = firing.record
        if not (proposed := self.propose(firing)):
            raise Failed("the agent proposed no item; say more about the goal", record.summary)
        proposal_file(self.sprint.repo, record.id).write_text(self.as_markdown(proposed), "utf-8")
        return Work(summary=f"Proposed {count(len(proposed), 'item')}.")


class AuditTask(_Proposing):
    kind = TaskKind.AUDIT

    def __init__(self, sprint: StoredSprint, assignment: Assignment) -> None:
        super().__init__(sprint, assignment, "audit.md", {"most": last_steps.MAX_AUDIT_ITEMS})

    def work(self, firing: Firing) -> Work:
        """Add the proposed items without their checks, which would run before anyone saw them."""
        proposed = self.propose(firing)
        if len(proposed) > last_steps.MAX_AUDIT_ITEMS:
            raise Failed(f"the audit proposed more than {last_steps.MAX_AUDIT_ITEMS} items")
        known = {item.title for item in self.assignment.view.backlog.items}
        if new := [replace(draft, checks=()) for draft in proposed if draft.title not in known]:
            heading = f"Audit: firing {firing.record.id}"
            added = add_items.add_section(self.sprint, heading, self.as_markdown(new))
            names = ", ".join(item.name for item in added)
            self.sprint.announce(MessageKind.FOLLOWUP, f"The audit added {names}")
        findings = firing.record.summary
        firing.record.note_review(ReviewerSaid(remarks=[one_line(findings)]))
        return Work(summary=f"Added {count(len(new), 'item')}. {findings}".strip())

    def finish(self, record: FiringRecord) -> None:
        update_and_plan(self.sprint, read_view_of_any_size(self.sprint))


def choose_planner(sprint: StoredSprint, goal: Goal) -> Task | Idle:
    """A person asked for it, so a pause does not stop it."""
    view = read_view_of_any_size(sprint)
    assignment = assign_task(
        sprint, view, "plan", loop_key("plan"), agent=view.settings.default_agent
    )
    replaced = replaced_file(sprint.repo, view, goal)
    values = {"goal": goal, "most": MAX_PLANNED, "replaces": bool(replaced)}
    waits = why_agent_waits(sprint, assignment)
    return waits or PlanTask(sprint, assignment, "plan.md", values, replaced)


def replaced_file(repo: Repository, view: View, goal: Goal) -> str:
    """The name of the backlog's file that is itself the whole goal, if there is one."""
    document = None if goal.text else document_at(repo, view, goal.file)
    return document.name if document else ""


def document_at(repo: Repository, view: View, file: str) -> Document | None:
    """The file of the backlog that this path means, even if its branch is not checked out here."""
    for each in view.documents if file else ():
        places = filter(None, (each.file, repo.root / each.name))
        if Path(file).resolve() in map(Path.resolve, places):
            return each
    return None


def proposal_file(repo: Repository, firing_id: int) -> Path:
    return repo.logs_of(firing_id) / "plan.md"


def _drafts(report: AgentReport, firing: Firing) -> list[Draft]:
    if report.items is None or report.status == "partial":
        raise Failed("the agent did not finish with `items` in its report", firing.record.summary)
    try:
        text = firing.secrets.mask(msgspec.json.encode(report.items).decode())
        proposed = msgspec.json.decode(text, type=list[_Proposed])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Failed(f"{_ORIGIN} is malformed: {error}; try again") from None
    if len(proposed) > MAX_PLANNED:
        raise Failed(f"{_ORIGIN} has more than {MAX_PLANNED} items; plan the goal in parts")
    lines = outcome_file.lines
    names = {x.name.casefold(): drafts.one_word(disarmed(one_line(x.name))) for x in proposed}
    return [
        Draft(
            names[x.name.casefold()],
            disarmed(one_line(x.description)),  # it becomes a commit's subject
            lines(x.details),
            [names.get(name.casefold(), name) for name in lines(x.needs)],
            [*map(str.strip, lines(x.check))],
        )
        for x in proposed
    ]
