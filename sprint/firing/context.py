"""What a running firing carries from step to step, and how it runs a command."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sprint.branch.landing import Landing
from sprint.branch.landing_choice import landing_for
from sprint.branch.merge_queue import Place
from sprint.firing.task import Task
from sprint.planning.plan import Idle, Plan
from sprint.settings.schema import Settings
from sprint.store.claims import Worker
from sprint.store.endings import Cancelled, Parked
from sprint.store.project import Project
from sprint.store.records import FiringRecord
from sprint.system import process
from sprint.system.clock import seconds
from sprint.system.debug import log
from sprint.system.log_file import Log
from sprint.system.secrets import Secrets
from sprint.system.text import one_line
from sprint.workspace import environment
from sprint.workspace.worktree import Worktree

Observer = Callable[[FiringRecord, str], None]


@dataclass
class Controls:
    """What the caller decides, and how it steers firings and hears from them."""

    workers: int | None = None  # instead of the setting
    schedule: str = ""  # the cron expression, if each scheduled run fires one item
    closing: threading.Event = field(default_factory=threading.Event)  # claim no more tasks
    stop: threading.Event = field(default_factory=threading.Event)  # stop now, keeping the work
    on_activity: Observer = lambda record, activity: None
    on_end: Callable[[FiringRecord], None] = lambda record: None
    on_idle: Callable[[Idle], None] = lambda idle: None  # why nothing was fired
    on_wait: Callable[[Idle], None] = lambda idle: None  # what `run` is waiting for


@dataclass(frozen=True)
class Result:
    ending: process.Exit
    output: str  # the end of it


@dataclass
class Firing:
    project: Project
    controls: Controls
    task: Task
    worker: Worker
    record: FiringRecord
    place: Place | None = None  # in the merge queue
    secrets: Secrets = field(default_factory=lambda: Secrets.guessed_from(os.environ))

    @property
    def settings(self) -> Settings:
        """As they were at the claim, whatever has been edited since."""
        return self.plan.view.settings

    @property
    def plan(self) -> Plan:
        return self.task.plan

    @cached_property
    def landing(self) -> Landing:
        return landing_for(self.project, self.settings)

    @property
    def checkout(self) -> Path:
        return self.plan.view.branch.checkout or self.project.home

    @property
    def logs(self) -> Path:
        return self.project.logs_of(self.record.id)

    @cached_property
    def worktree(self) -> Worktree:
        return Worktree(self.project, Path(self.worker.claim.worktree), self.worker.claim.marker)

    @cached_property
    def env(self) -> dict[str, str]:
        return environment.for_worktree(os.environ, self.checkout, self.worktree.path) | {
            "SPRINT_FIRING": str(self.record.id),
            "SPRINT_ITEM": self.record.item,
            "SPRINT_ATTEMPT": str(self.record.attempt),
            "SPRINT_WORKER": str(self.worker.number),
            "SPRINT_CHECKOUT": str(self.checkout),
        }

    def doing(self, activity: str) -> None:
        activity = one_line(self.secrets.mask(activity), 200)
        self.worker.note_activity(activity)
        log("firing %d: %s", self.record.id, activity)
        self.controls.on_activity(self.record, activity)

    def save(self) -> None:
        self.project.state.save_firing(self.record)

    def open_log(self, name: str) -> Log:
        return Log(self.logs / name, self.secrets)

    def check_stop(self) -> None:
        if self.controls.stop.is_set():
            raise Cancelled("interrupted")
        if self.worker.must_stop:
            raise Parked("You stopped it")

    def watch(
        self,
        timeout: str,
        stdout: process.Listener,
        stderr: process.Listener,
        is_over: Callable[[], bool],
    ) -> process.Watch:
        return process.Watch(
            seconds(timeout),
            seconds(self.settings.silence),
            stdout,
            stderr,
            self.worker.claim.marker,
            should_stop=lambda: self.controls.stop.is_set() or self.worker.must_stop or is_over(),
            started=self.worker.note_child,
        )

    def run(self, step: str, argv: Sequence[str], stdin: str = "") -> Result:
        """Run one of the project's commands in the worktree, and log what it prints."""
        command = process.Command(argv, self.worktree.path, self.env, stdin.encode())
        with self.open_log("gate.log") as heading:
            heading.write(f"\n== {step}\n".encode())
        return self.execute(step, command, "gate.log", self.settings.timeout)

    def execute(self, step: str, command: process.Command, log_name: str, timeout: str) -> Result:
        self.check_stop()
        self.doing(step)
        with self.open_log(log_name) as file:
            watch = self.watch(timeout, file.write, file.write, self._base_dropped)
            ending = process.run(command, watch)
        if not ending.ok:
            self.check_stop()
        return Result(ending, file.tail())

    def _base_dropped(self) -> bool:
        return self.place is not None and self.place.base_landed() is False
