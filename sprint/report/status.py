"""Where the sprint stands, as plain data for the terminal, `top`, JSON and tools."""

import math
import shlex
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from statistics import mean
from typing import NamedTuple

from sprint.backlog.model import Backlog, Item, ItemState
from sprint.branch.view import View, look
from sprint.planning.readiness import DISABLED, Idle, is_disabled, plan
from sprint.remote import remote_firings
from sprint.schedule import expression
from sprint.store.claims import Worker, live_claims
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Hold, Loop, Schedule, Spend, Watcher
from sprint.system.errors import SprintError
from sprint.system.text import count
from sprint.triggers import scheduler_sync

States = list[tuple[Item, ItemState]]

_SAMPLE = 20  # firings that an estimate is made from
_MAX_FORECAST = 2000


class Need(NamedTuple):
    """Something that only the person can do."""

    text: str
    command: str


@dataclass(frozen=True)
class Status:
    now: datetime
    state: str
    headline: str
    hold: Hold | None
    view: View
    items: States
    running: list[tuple[FiringRecord, str]]  # each with its last action
    schedule: Schedule | None
    next_tick: datetime | None
    spend: Spend
    finish: datetime | None
    landed: list[FiringRecord]  # since the last look
    loops: list[Loop]
    watchers: list[Watcher]
    needs: list[Need]
    unread: int
    has_fleet: bool

    def as_json(self) -> dict[str, object]:
        hold, schedule = self.hold, self.schedule
        return {
            "state": self.state,
            "reason": self.headline,
            "hold": hold and {"kind": hold.kind, "reason": hold.reason, "until": hold.until},
            "branch": self.view.branch.name,
            "items": Counter(state for _, state in self.items),
            "running": [
                {"id": r.id, "item": r.item, "started": r.started, "action": action}
                for r, action in self.running
            ],
            "schedule": schedule
            and {
                "expression": schedule.expression,
                "until": schedule.until,
                "next": self.next_tick,
            },
            "spend": self.spend,
            "finish": self.finish,
            "landed": [{"id": r.id, "item": r.item, "commit": r.commit} for r in self.landed],
            "loops": [
                {"id": each.id, "name": each.spec.name, "due": each.due, "reason": each.reason}
                for each in self.loops
            ],
            "watchers": [{"id": each.id, "title": each.spec.title} for each in self.watchers],
            "needs": [need._asdict() for need in self.needs],
            "unread": self.unread,
        }


def take(project: Project, *, ask_scheduler: bool = True) -> Status:
    with project.lock():
        view, live = look(project), live_claims(project)
        upcoming, items = plan(project, view, live), with_states(view.backlog, project)
        standing, now = project.state.standing(), project.clock()
    if is_disabled():
        upcoming = Idle("paused", DISABLED)
    idle = upcoming if isinstance(upcoming, Idle) else None
    state = idle.state if idle else "running" if any(not c.loop for c in live) else "ready"
    schedule, landed = standing.schedule, project.state.landed_since(standing.looked)
    loops = [loop for loop in project.state.loops() if loop.active]
    unread = sum(not message.read for message in project.state.messages())
    return Status(
        now,
        state,
        upcoming.reason if isinstance(upcoming, Idle) else f"next is {upcoming.task.name}",
        idle.hold if idle else None,
        view,
        items,
        [
            (record, Worker(project, claim.worker).activity())
            for claim in live
            if (record := project.state.firing(claim.firing))
        ]
        + [
            (record, f"on {remote_firings.host_of(record)}")
            for record in remote_firings.running(project)
        ],
        schedule,
        next(expression.parse(schedule.expression).after(now)) if schedule else None,
        project.state.spend(standing.first_firing),
        _estimate(project, view, schedule, len(live)) if state in ("ready", "running") else None,
        landed,
        loops,
        project.state.watchers(),
        [
            *_stoppages(idle),
            *(_scheduler_needs(project) if ask_scheduler else ()),
            *_questions(items, loops),
            *_requests(project, items),
            *(Need(f"{r.item}: {r.flags[0]}", f"sprint log {r.id}") for r in landed if r.flags),
            *[Need(f"{count(unread, 'message')} unread", "sprint inbox")] * bool(unread),
        ],
        unread,
        standing.has_fleet,
    )


def with_states(backlog: Backlog, project: Project | None) -> States:
    running = [backlog.find(claim.key) for claim in live_claims(project)] if project else []
    away = {record.item_id for record in remote_firings.running(project)} if project else set()
    running += [item for item in backlog.items if item.key.id in away] if away else []
    lines = {item.line for item in running if item and item.unfinished}
    return [(item, "running" if item.line in lines else item.state) for item in backlog.items]


def tally(items: States) -> str:
    states = Counter(state for _, state in items)
    order: tuple[ItemState, ...] = ("done", "running", "open", "waiting", "parked", "skipped")
    return ", ".join(f"{states[state]:,} {state}" for state in order if states[state])


def _stoppages(idle: Idle | None) -> list[Need]:
    if idle and idle.state == "paused" and not is_disabled():
        return [Need("the sprint is paused", "sprint resume")]
    if idle and idle.hold and idle.hold.kind in ("login", "budget", "streak"):
        return [Need("mend the cause of the hold, then", "sprint resume")]
    return []


def _scheduler_needs(project: Project) -> list[Need]:
    with suppress(SprintError):  # `doctor` says why the scheduler cannot be asked
        if scheduler_sync.expressions(project) and scheduler_sync.drift(project):
            return [Need("the scheduler's entries are missing or outdated", "sprint cron sync")]
        if scheduler_sync.expressions(project) and (
            trouble := scheduler_sync.scheduler(project).trouble()
        ):
            return [Need(trouble.partition(";")[0], "sprint doctor")]
    return []


def _questions(items: States, loops: list[Loop]) -> list[Need]:
    needs = [
        Need(f"{item.name}: {item.reason}", f"sprint retry {_handle(item)} -m ANSWER")
        for item, state in items
        if state == "parked"
    ]
    paused = (loop for loop in loops if loop.paused)
    return needs + [Need(f"{p.spec.name}: {p.paused}", f"sprint retry {p.id}") for p in paused]


def _requests(project: Project, items: States) -> list[Need]:
    proposed = project.state.items(having="request")
    waiting = (item for item, state in items if state == "waiting" and item.key.id in proposed)
    return [Need(f"review {i.name}", f"gh pr view {proposed[i.key.id].request}") for i in waiting]


def _handle(item: Item) -> str:
    return item.name if shlex.quote(item.name) == item.name else str(item.line)


def _estimate(
    project: Project, view: View, schedule: Schedule | None, workers: int
) -> datetime | None:
    """From the recent pace of firings and the share of them that landed."""
    recent = project.state.firings(project.state.standing().highest_id - _SAMPLE)
    lengths = [r.finished - r.started for r in recent if r.finished and not r.loop]
    landings = sum(record.outcome == "landed" and not record.loop for record in recent)
    if not (landings and (schedule or workers)):
        return None
    left = math.ceil(len(view.backlog.in_state("open", "waiting")) * len(lengths) / landings)
    each = timedelta(seconds=mean(length.total_seconds() for length in lengths))
    busy_until = project.clock() + each * math.ceil(left / max(workers, view.settings.workers))
    if not schedule or schedule.drain:
        return busy_until
    ticks = expression.parse(schedule.expression).after(project.clock())
    needed = islice(ticks, min(max(left - workers, 0), _MAX_FORECAST))
    return max([busy_until, *(tick + each for tick in needed)])
