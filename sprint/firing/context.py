"""What a running firing carries from step to step, and how it runs a command."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from sprint.branch.landing import Landing
from sprint.branch.landing_choice import landing_for
from sprint.branch.merge_queue import Place
from sprint.firing.task import Task
from sprint.planning.assignment import Assignment, Idle
from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import Settings
from sprint.store.claims import Worker
from sprint.store.endings import Cancelled, Ending, Parked
from sprint.store.records import FiringRecord
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import process
from sprint.system.clock import seconds
from sprint.system.debug import log
from sprint.system.log_file import Log
from sprint.system.secrets import Secrets
from sprint.system.text import one_line
from sprint.workspace import copies
from sprint.workspace.refs import Ref
from sprint.workspace.running import launch
from sprint.workspace.running.launch import Prepared
from sprint.workspace.running.services import Services
from sprint.workspace.sandbox import refusals
from sprint.workspace.sandbox.executor import AgentRole
from sprint.workspace.site import Site
from sprint.workspace.workspace import Workspace

_LOOK_EVERY = 0.5  # seconds

Observer = Callable[[FiringRecord, str], None]


class Controls(Struct):
    """What the caller decides, and how it steers firings and hears from them."""

    workers: int | None = None  # instead of the setting
    schedule: str = ""  # the cron expression, if each scheduled run fires one item
    closing: threading.Event = field(default_factory=threading.Event)  # claim no more tasks
    stop: threading.Event = field(default_factory=threading.Event)  # stop now, keeping the work
    on_claim: Callable[[], None] = lambda: None
    on_activity: Observer = lambda record, activity: None
    on_end: Callable[[FiringRecord], None] = lambda record: None
    on_wait: Callable[[Idle], None] = lambda idle: None  # what `run` is waiting for
    stopwatch: Callable[[], float] = time.monotonic  # times the limits of commands


class Result(Struct, frozen=True):
    ending: process.Exit
    output: str  # its start and its end; after a failure, also its first error
    service_failure: str = ""  # why the command never ran


class Firing(Struct, dict=True):
    sprint: StoredSprint
    controls: Controls
    task: Task
    worker: Worker
    record: FiringRecord
    place: Place | None = None  # in the merge queue
    secrets: Secrets = field(default_factory=lambda: Secrets.guessed_from(os.environ))
    changed: set[str] = set()  # the paths that its commit changes
    green_base: str = ""  # a commit on which the gate has passed without the change
    given_refs: list[Ref] = []  # to the private repository
    refused_writes: list[str] = []  # by the sandbox
    refused_hosts: dict[str, None] = {}  # this and the next in their order
    reached_hosts: dict[str, None] = {}
    is_on_base: bool = False  # the workspace has no work in it yet, and should be in order
    stopped_a_command: bool = False  # so a container that it started may still be running
    news: Ending | None = None  # what the owner has done that stops the work
    _next_look: float | None = None  # for news, on the stopwatch

    @property
    def repo(self) -> Repository:
        return self.sprint.repo

    @property
    def settings(self) -> Settings:
        """As they were at the claim, whatever has been edited since."""
        return self.assignment.view.settings

    @property
    def assignment(self) -> Assignment:
        return self.task.assignment

    @cached_property
    def landing(self) -> Landing:
        return landing_for(self.sprint, self.settings)

    @property
    def checkout(self) -> Path:
        return self.assignment.view.branch.checkout or self.repo.home

    @property
    def backlog_path(self) -> str:
        """The backlog's file or folder in the workspace."""
        return self.assignment.view.path or os.path.normpath(self.settings.backlog)

    @property
    def logs(self) -> Path:
        return self.repo.logs_of(self.record.id)

    @cached_property
    def workspace(self) -> Workspace:
        claim = self.worker.claim
        return Workspace(self.repo, Path(claim.workspace), claim.marker, self.task.sandbox)

    @cached_property
    def site(self) -> Site:
        return self.task.site(self)

    @cached_property
    def files_to_copy(self) -> list[str]:
        """The untracked files that its workspace gets. Their secrets become known here."""
        found = copies.always_wanted(self.workspace, self.checkout)
        found += (name for each in self.task.copy for name in copies.matching(self.checkout, each))
        for pattern in self.settings.copy:
            found += (matches := copies.matching(self.checkout, pattern))
            if not matches and (warning := copies.warning_for(self.checkout, pattern)):
                self.repo.announce_once(MessageKind.WARNING, warning)
        for name in found:
            self.secrets.guess_from_file(self.checkout / name)
        return found

    @property
    def env(self) -> dict[str, str]:
        """For the commands that run at its site."""
        return self.site.environment(self.outside_env, self.checkout)

    @property
    def outside_env(self) -> dict[str, str]:
        """For the user's own commands in their checkout. Nothing in it leads to the workspace."""
        return dict(os.environ) | {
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
        self.repo.state.save_firing(self.record)

    def open_log(self, name: str) -> Log:
        return Log(self.logs / name, self.secrets)

    def write_heading(self, text: str, log_name: str = "gate.log") -> None:
        with self.open_log(log_name) as file:
            file.write(f"\n== {text}\n".encode())

    def check_stop(self) -> None:
        if self.controls.stop.is_set():
            raise Cancelled("interrupted")
        if self.worker.must_stop:
            raise Parked("You stopped it")
        if self._has_news():
            assert self.news
            raise self.news

    def stop_listening(self) -> None:
        """From here on, nothing that the owner tells or edits stops the firing."""
        self.news, self._next_look = None, math.inf

    def run(self, step: str, argv: Sequence[str], log_name: str = "", timeout: str = "") -> Result:
        """Run a command at its site. Without a log of its own it is a step of the gate."""
        if not log_name:
            self.write_heading(step)
        log_name, timeout = log_name or "gate.log", timeout or self.settings.timeout
        with self.launching(process.Command(argv, self.site.path, self.env), log_name) as launched:
            return self.execute(step, launched.command, log_name, timeout)

    @contextmanager
    def launching(
        self,
        command: process.Command,
        log_name: str,
        agent: AgentRole | None = None,
        services: Services | None = None,
    ) -> Iterator[Prepared]:
        """Prepare a command for its site, and afterwards note the hosts that it asked for."""
        with launch.prepared(self.site.executor, command, agent, services) as launched:
            try:
                yield launched
            finally:
                if proxy := launched.proxy:
                    self.reached_hosts |= proxy.reached
                    self.refused_hosts = proxy.refused | self.refused_hosts
                if proxy and proxy.refused:
                    self.write_heading(f"the sandbox refused {', '.join(proxy.refused)}", log_name)

    def execute(self, step: str, command: process.Command, log_name: str, timeout: str) -> Result:
        self.check_stop()
        self.doing(step)
        with self.open_log(log_name) as file:
            ending = self.supervise(command, timeout, file.write, file.write, self._base_dropped)
        if not ending.ok:
            self.check_stop()
        return Result(ending, file.ends() if ending.ok else file.excerpt())

    def supervise(
        self,
        command: process.Command,
        timeout: str,
        stdout: process.Listener,
        stderr: process.Listener,
        is_over: Callable[[], bool],
    ) -> process.Exit:
        """Run a command until it ends, meets a time limit or must stop."""
        watch = process.Watch(
            seconds(timeout),
            seconds(self.settings.silence),
            self._noting_refusals(stdout),
            self._noting_refusals(stderr),
            self.worker.claim.marker,
            should_stop=lambda: self._must_stop() or is_over(),
            started=self.worker.note_child,
            stopwatch=self.controls.stopwatch,
        )
        ending = process.run(command, watch)
        self.stopped_a_command |= bool(ending.stopped) or ending.status < 0
        return ending

    def _must_stop(self) -> bool:
        return self.controls.stop.is_set() or self.worker.must_stop or self._has_news()

    def _has_news(self) -> bool:
        now = self.controls.stopwatch()
        if self._next_look is None:
            self._next_look = now + _LOOK_EVERY
        elif now >= self._next_look and not self.news:
            self._next_look = now + _LOOK_EVERY
            self.news = self.task.news(self)
        return self.news is not None

    def _noting_refusals(self, listener: process.Listener) -> process.Listener:
        def listen(data: bytes) -> None:
            listener(data)
            self.refused_writes = [*self.refused_writes, *refusals.find(data, pattern)][-20:]

        pattern = self.workspace.executor.refusal
        return listen if pattern else listener

    def _base_dropped(self) -> bool:
        return self.place is not None and self.place.base_landed() is False
