"""What should be in the scheduler. `sprint.triggers.scheduler_sync` puts it there."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from sprint.store.records import Request, Schedule
from sprint.store.sections.section import Section


class Scheduling(Struct, frozen=True):
    schedule: Schedule | None = None  # of the backlog
    sweep: str = ""  # the cron expression of the job that looks for due loops and watchers
    unsynced: bool = False  # the scheduler has not been given the latest change
    env: dict[str, str] = {}  # the part of the user's environment that scheduled firings get
    program: list[str] = []  # the command that starts sprint for them
    requests: list[Request] = []  # from agents, not yet granted or refused
    chains: list[datetime] = []  # for each job that another agent-made job led to, its deadline
    has_fleet: bool = False


class SchedulingSection(Section[Scheduling]):
    fields = Scheduling
    shared = ("has_fleet",)

    def start(self, schedule: Schedule) -> None:
        self._set(schedule=schedule)

    def stop(self) -> None:
        self._set(schedule=None, unsynced=True)

    def extend(self, now: datetime) -> None:
        """Count the backlog schedule's week without a landing from now."""
        with self._changing() as old:
            if old.schedule:
                self._set(schedule=replace(old.schedule, since=now))

    def set_sweep(self, expression: str) -> None:
        with self._changing() as old:
            if expression != old.sweep:
                self._set(sweep=expression, unsynced=True)

    def mark_unsynced(self) -> None:
        self._set(unsynced=True)

    def mark_synced(self) -> None:
        self._set(unsynced=False)

    def remember_environment(self, env: dict[str, str], program: Sequence[str]) -> None:
        self._set(env=env, program=list(program))

    def add_requests(self, requests: list[Request]) -> None:
        with self._changing() as old:
            self._set(requests=old.requests + requests)

    def remove_request(self, request: Request) -> None:
        with self._changing() as old:
            self._set(requests=[each for each in old.requests if each != request], unsynced=True)

    def extend_chain(self, deadline: datetime, now: datetime) -> None:
        with self._changing() as old:
            self._set(chains=[*(end for end in old.chains if end > now), deadline])

    def set_fleet(self, *, is_running: bool) -> None:
        self._set(has_fleet=is_running)
