"""What the next firing would do, or why there is none. Deciding changes nothing."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sprint.backlog.model import Item
from sprint.branch.view import View
from sprint.firing.task import Errand, Task
from sprint.planning import budget, holds
from sprint.remote import remote_firings
from sprint.settings.config import Settings
from sprint.store.claims import Claim
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Hold, ItemRecord, Standing
from sprint.system.text import count

DISABLED = "SPRINT_DISABLE is set, so nothing fires"
MAX_ERRANDS = 8  # at once, beside the backlog's `workers`

_CONFLICTS_BEFORE_ALONE = 2
_AGENT_HOLDS = ("limit", "login", "outage", "program")


@dataclass(frozen=True)
class Plan:
    view: View
    task: Task
    memory: ItemRecord
    earlier: list[FiringRecord]  # its firings since it last succeeded
    resumes: FiringRecord | None  # the one among them whose work only lacks the gate
    agent: str  # empty for an errand that needs none

    @property
    def attempt(self) -> int:
        return self.memory.attempts + 1

    @property
    def alone(self) -> bool:
        """An item that keeps losing to others gets the branch to itself, so it cannot starve."""
        return self.memory.conflicts >= _CONFLICTS_BEFORE_ALONE


@dataclass(frozen=True)
class Idle:
    state: Literal["running", "held", "paused", "stalled", "all-clear", "idle"]
    reason: str
    hold: Hold | None = None
    skipped_for: tuple[int, ...] = ()  # the firings that left no worker free


_PAUSED = Idle("paused", "no firing starts until `sprint resume`")


def plan(
    project: Project, view: View, live: list[Claim], workers: int | None = None, only: str = ""
) -> Plan | Idle:
    """For the top ready item, or only for the one with this ID."""
    standing = project.state.standing()
    if hold := holds.for_remote(standing):
        return _held(hold)
    live = [claim for claim in live if not claim.loop]
    item = next((i for i in ready_items(project, view, live) if only in ("", i.key.id)), None)
    if item is None and not (live or view.backlog.in_state("open")):
        return _nothing_ready(view)
    if standing.paused:
        return _PAUSED
    if hold := holds.in_force(project, standing) or holds.for_busy(view.branch):
        return _held(hold)
    if item is None:
        return Idle(
            "running", f"nothing is ready beside {_named(live) or 'what other clones build'}"
        )
    chosen = plan_for(project, view, item)
    is_full = len(live) >= (workers or view.settings.workers)
    if live and (is_full or chosen.alone or any(claim.alone for claim in live)):
        return _busy(live)
    hold = holds.for_full_disk(project) or _obstacle(project, standing, chosen)
    return _held(hold) if hold else chosen


def plan_errand(project: Project, view: View, errand: Errand, live: list[Claim]) -> Plan | Idle:
    """What is wrong with an agent does not hold an errand that needs none."""
    standing, chosen = project.state.standing(), plan_for(project, view, errand)
    if hold := holds.for_remote(standing):
        return _held(hold)
    if standing.paused:
        return _PAUSED
    if any(record.loop == errand.id for record in remote_firings.running(project)):
        return Idle("idle", f"{errand.name} is running in another clone")
    hold = None if errand.spec.only_relays else holds.in_force(project, standing)
    if hold and (chosen.agent or hold.kind not in _AGENT_HOLDS):
        return _held(hold)
    errands = [claim for claim in live if claim.loop]
    rivals = [c for c in errands if c.loop == errand.id or set(c.locks) & set(errand.spec.locks)]
    if rivals or len(errands) >= MAX_ERRANDS:
        return _busy(rivals or errands)
    if errand.spec.only_relays:
        return chosen
    hold = holds.for_busy(view.branch) or holds.for_full_disk(project)
    hold = hold or _obstacle(project, standing, chosen)
    return _held(hold) if hold else chosen


def is_disabled() -> bool:
    return os.environ.get("SPRINT_DISABLE", "") not in ("", "0")


def ready_items(project: Project, view: View, live: list[Claim]) -> Iterator[Item]:
    running = {item.key for claim in live if (item := view.backlog.find(claim.key))}
    taken = {record.item_id for record in remote_firings.running(project)}
    for item in view.backlog.items:
        if item.state == "open" and item.key not in running and item.key.id not in taken:
            yield item


def limit_on(project: Project, standing: Standing, agent: str) -> Hold | None:
    limit = standing.limits.get(agent)
    return limit if limit and limit.until and limit.until > project.clock() else None


def stand_in(project: Project, settings: Settings, agent: str) -> str:
    """The agent itself, or the fallback while only the agent is at its usage limit."""
    standing = project.state.standing()
    if settings.fallback and limit_on(project, standing, agent):
        return agent if limit_on(project, standing, settings.fallback) else settings.fallback
    return agent


def missing_program(settings: Settings, agent: str) -> str:
    profile = settings.profiles[agent]
    program = profile.wrap[0] if profile.wrap else profile.kind
    return program if program and not shutil.which(program, path=profile.env.get("PATH")) else ""


def plan_for(project: Project, view: View, task: Task) -> Plan:
    settings, memory = view.settings, project.state.item(task.key.id)
    earlier: list[FiringRecord] = []
    for record in project.state.firings_of(task.key.id):
        earlier = [] if record.outcome in ("landed", "done") else [*earlier, record]
    last = earlier[-1] if earlier else None
    resumable = (
        last is not None
        and last.finished_work
        and last.wording == task.wording
        and last.id >= memory.counted_from
        and project.git.resolve(f"{last.work}^{{commit}}")
    )
    agent = stand_in(project, settings, _agent_for(settings, task, memory.attempts + 1))
    return Plan(view, task, memory, earlier, last if resumable else None, agent)


def _obstacle(project: Project, standing: Standing, chosen: Plan) -> Hold | None:
    """What keeps the agents that this firing needs from being called."""
    settings = chosen.view.settings
    needed = [] if chosen.resumes else [chosen.agent]
    if settings.review and chosen.agent and not (chosen.resumes and chosen.resumes.approved):
        needed.append(stand_in(project, settings, settings.review))
    for agent in filter(settings.profiles.__contains__, needed):
        if limit := limit_on(project, standing, agent):
            other = limit_on(project, standing, settings.fallback) or limit
            return min(limit, other, key=lambda hold: hold.until or project.clock())
        if program := missing_program(settings, agent):
            return Hold("program", f"`{program}` is not on PATH; install it, or name another agent")
    return budget.hold(project, settings.budget) if needed else None


def _agent_for(settings: Settings, task: Task, attempt: int) -> str:
    if isinstance(task, Errand):
        spec = task.spec
        needs_none = spec.command or spec.only_relays or task.undo
        return "" if needs_none else spec.agent or settings.default_agent
    is_last_attempt = 1 < attempt >= settings.attempts
    return (is_last_attempt and settings.last_attempt) or task.agent or settings.default_agent


def _busy(claims: list[Claim]) -> Idle:
    return Idle("running", f"{_named(claims)} still running", None, tuple(c.firing for c in claims))


def _named(claims: list[Claim]) -> str:
    return ", ".join(f"firing {claim.firing} ({claim.item})" for claim in claims)


def _held(hold: Hold) -> Idle:
    return Idle("held", holds.describe(hold), hold)


def _nothing_ready(view: View) -> Idle:
    backlog = view.backlog
    if not any(item.unfinished for item in backlog.items):
        done, skipped = (len(backlog.in_state(state)) for state in ("done", "skipped"))
        return Idle("all-clear", f"ALL CLEAR: {count(done, 'item')} done, {skipped} skipped")
    parked, waiting = len(backlog.in_state("parked")), len(backlog.in_state("waiting"))
    if not parked:
        return Idle("stalled", f"{count(waiting, 'item')} waiting; `sprint list` says for what")
    left = f"{count(parked, 'item')} parked" + (f", {waiting} waiting" if waiting else "")
    return Idle("stalled", f"{left}; `sprint list` says why, and `sprint retry ITEM` reopens one")
