"""The task in which an agent reads the project and proposes `setup` and `verify`."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sprint.branch.view import read_view_without_backlog
from sprint.firing.agent import call_agent
from sprint.firing.agent_run import Prompt
from sprint.firing.context import Firing
from sprint.firing.outcome_file import AgentReport
from sprint.firing.task import Task, Work
from sprint.firing.work import begin_work
from sprint.planning.assignment import assign_task
from sprint.store.endings import Failed
from sprint.store.records import TaskKind, loop_key
from sprint.store.stored_sprint import StoredSprint
from sprint.system.process import cannot_fail
from sprint.tasks.templates import Prompts
from sprint.workspace import snapshot

_MAX_COMMAND = 1000  # characters


class ProposedGate(Struct):
    verify: str
    setup: str = ""


class GateProposalTask(Task):
    """Whatever the agent edits is discarded. It works without the present `setup`."""

    kind, loop, may_propose = TaskKind.PLAN, "plan", False

    def __init__(self, sprint: StoredSprint) -> None:
        settings = replace(sprint.repo.last_settings, setup="", verify="")
        view, agent = read_view_without_backlog(sprint, settings), settings.default_agent
        super().__init__(sprint, assign_task(sprint, view, "init", loop_key("plan"), agent=agent))
        self.proposed: ProposedGate | None = None
        self._prompts = Prompts(sprint, self.assignment, {"timeout": self.timeout})

    def begin(self, firing_id: int) -> None:
        self._prompts.render("gate.md")  # a mistake in it then costs nothing

    def work(self, firing: Firing) -> Work:
        begin_work(firing)
        snapshot.end(firing.workspace)  # so its files are not kept as work
        report = call_agent(firing, lambda _: Prompt(self._prompts.render("gate.md")))
        self.proposed = _checked(_parsed(report, firing))
        return Work()


def _parsed(report: AgentReport, firing: Firing) -> ProposedGate:
    if report.items is None or report.status == "partial":
        raise Failed("the agent did not finish with `items` in its report", firing.record.summary)
    try:
        text = firing.secrets.mask(msgspec.json.encode(report.items).decode())
        (gate,) = msgspec.json.decode(text, type=tuple[ProposedGate])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Failed(f"the agent's proposal is malformed: {error}; try again") from None
    return ProposedGate(gate.verify.strip(), gate.setup.strip())


def _checked(gate: ProposedGate) -> ProposedGate:
    """Refuse a command that cannot be shown as it would run, and a `verify` that tests nothing."""
    for name, command in (("setup", gate.setup), ("verify", gate.verify)):
        if not command.isprintable() or len(command) > _MAX_COMMAND:
            shape = f"one printable line of at most {_MAX_COMMAND:,} characters"
            raise Failed(f"the proposed `{name}` is not {shape}; try again")
    if cannot_fail(gate.verify):
        raise Failed(f"the proposed `verify` can never fail: {gate.verify!r}; try again")
    return gate
