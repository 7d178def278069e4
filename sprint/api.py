"""`Sprint`: what a person can do with a sprint, for programs. `docs/api.md` is its manual."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import UnionType
from typing import TypeVar

from sprint import results
from sprint.branch import add_items
from sprint.branch.view import read_view
from sprint.firing.context import Controls
from sprint.loops import registry, watchdog
from sprint.notify.heartbeat import pinging
from sprint.planning import actions, audits
from sprint.planning.actions import refuse_inside_firing
from sprint.planning.plan import Idle
from sprint.planning.readiness import is_disabled
from sprint.remote import sharing
from sprint.report import findings, history, listing
from sprint.report.status import read_status
from sprint.report.summary import summarise
from sprint.settings.schema import MAX_WORKERS
from sprint.store.project import Project
from sprint.store.records import FiringRecord, HoldKind, SprintState
from sprint.system.errors import MachineError, SprintError, explain
from sprint.system.text import one_line
from sprint.triggers import loop_sync
from sprint.triggers.fire import fire_item, fire_loop, fire_revert
from sprint.triggers.housekeeping import housekeeping
from sprint.triggers.run import Pool

Result = TypeVar("Result")

MAX_REASON = 10_000

_FLAG = bool | int | None
_NEEDS_A_PERSON = (HoldKind.STREAK, HoldKind.BUDGET)  # unless the hold has an end


class Sprint:
    """The sprint of one repository. Every expected failure is raised as a `SprintError`."""

    def __init__(self, project: Project, controls: Controls | None = None) -> None:
        """Use `Sprint.open`. The command line passes controls, to show progress and to stop."""
        _require("project", project, Project, "opened with `Sprint.open(path)`")
        self._project = project
        self._controls = controls

    @classmethod
    def open(cls, path: str | os.PathLike[str] = ".") -> "Sprint":
        """The sprint of the repository that holds this path."""
        if isinstance(path, os.PathLike):
            path = os.fspath(path)
        _require("path", path, str, "a string or a Path")
        _refuse_nul(path)
        with _explaining_errors():
            return cls(Project.open(Path(path).absolute()))

    def items(self) -> list[results.Item]:
        """Every item of the backlog, in the order of the file."""
        with self._reading() as project:
            return listing.items(read_view(project).backlog, project)

    def status(self) -> results.Status:
        with self._reading() as project:
            watchdog.check(project)
            return read_status(project)

    def report(self, *revisions: str) -> results.Report:
        """The landings in these revision ranges, or on the branch, and what looks wrong."""
        for revision in revisions:
            _require("revisions", revision, str, "strings, each an argument of its own")
            _refuse_nul(revision)
        with self._reading() as project:
            past = history.load(project.root, revisions)
            return summarise(past, findings.find(past))

    def add(self, *texts: str) -> list[results.Item]:
        """Add one item for each text, after the last unfinished item."""
        for text in texts:
            _require("texts", text, str, "strings, each an argument of its own")
        with self._changing() as project:
            return [listing.item_result(item) for item in add_items.add(project, list(texts))]

    def fire(self, *, item_id: str = "", loop: str = "") -> results.Firing | None:
        """Fire the top ready item, the item with this ID or this loop. None if it is not ready."""
        _require("item_id", item_id, str, "a string, such as an item's `id`")
        _require("loop", loop, str | None, "a string")
        if item_id and loop:
            raise SprintError("both `item_id` and `loop` say what to fire; give one")

        def fire(project: Project, controls: Controls) -> FiringRecord | Idle:
            with pinging(project, by_hand=True):
                if loop:
                    return fire_loop(project, controls, registry.find(project, loop), "user")
                is_item = item_id not in ("", audits.KEY.id)
                if is_item and not read_view(project).backlog.with_id(item_id):
                    raise SprintError(f"no item has the ID {item_id!r}; `items()` gives the IDs")
                return fire_item(project, controls, item_id)

        if isinstance(result := self._firing(fire), FiringRecord):
            return listing.firing_result(self._project, result)
        if self._controls:
            self._controls.on_idle(result)
        return None

    def run(self, *, workers: int | None = None, wait: bool = False) -> results.Run:
        """Fire until nothing is ready. With `wait`, a pause or a hold is waited out."""
        _require("workers", workers, int | None, "an integer")
        _require("wait", wait, _FLAG, "True or False")
        if workers is not None and not 1 <= workers <= MAX_WORKERS:
            raise SprintError(f"`workers` cannot be {workers}; give 1 to {MAX_WORKERS}")

        def run(project: Project, controls: Controls) -> results.Run:
            controls = dataclasses.replace(controls, workers=workers)
            pool = Pool(project, controls, partial(_should_wait, for_holds=wait))
            idle = pool.run(workers or read_view(project).settings.workers)
            firings = [listing.firing_result(project, record) for record in pool.ended]
            if idle is None:
                return results.Run(None, "interrupted", firings)
            return results.Run(idle.state, idle.reason, firings)

        return self._firing(run)

    def retry(self, item: str, answer: str = "", *, fresh: bool = False) -> results.Item:
        """Reopen an item with new attempts. `item` is its name, ID, line or part of its text.

        With `fresh`, the next agent does not get the work of earlier firings.
        """
        _require("item", item, str, "a string, such as an item's `id`")
        _require("answer", answer, str, "a string")
        _require("fresh", fresh, _FLAG, "True or False")
        with self._changing() as project:
            answer = answer.encode(errors="replace").decode()
            reopened = actions.retry(project, item, answer, fresh=fresh)
            return listing.item_result(read_view(project).backlog.find(reopened.key) or reopened)

    def reject(self, firing: int | str, why: str) -> results.Firing:
        """Revert a landing through the gate and reopen its item. Returns the revert's firing.

        `firing` is the landing's firing ID, or the name of an item or a loop for its latest one.
        """
        _require("firing", firing, int | str, "a firing's `id`, or a name")
        _require("why", why, str, "a string")
        if not 0 < len(reason := one_line(why)) <= MAX_REASON:
            raise SprintError(f"say what was wrong, in 1 to {MAX_REASON:,} characters")
        result = self._firing(partial(fire_revert, firing=firing, why=reason))
        if isinstance(result, Idle):
            what = f"firing {firing}" if isinstance(firing, int) else firing
            raise MachineError(f"{what} stays: {result.reason}")
        return listing.firing_result(self._project, result)

    def pause(self) -> None:
        """Start no firing until `resume`."""
        with _explaining_errors():
            actions.pause(self._project)
            sharing.require_published(self._project)

    def resume(self) -> None:
        """Lift the pause and every hold, and restart paused loops."""
        with self._changing() as project:
            actions.resume(project)
            sharing.require_published(project)
            loop_sync.unpause(project)

    def stop(self, firing: int) -> None:
        """Ask a running firing to stop. Its work is kept and its item is parked."""
        _require("firing", firing, int, "an integer, such as a firing's `id`")
        with self._changing() as project:
            actions.stop_firing(project, firing)

    @contextmanager
    def _reading(self) -> Iterator[Project]:
        with _explaining_errors():
            sharing.sync_briefly(self._project)
            yield self._project

    @contextmanager
    def _changing(self) -> Iterator[Project]:
        with _explaining_errors():
            refuse_inside_firing()
            yield self._project

    def _firing(self, action: Callable[[Project, Controls], Result]) -> Result:
        """Run the action in a thread, so that a `KeyboardInterrupt` cannot cut a landing in two."""
        with (
            self._changing() as project,
            housekeeping(project, self._controls or Controls()) as controls,
            ThreadPoolExecutor(1, "sprint") as thread,
        ):
            running = thread.submit(action, project, controls)
            try:
                return running.result()
            finally:
                if not running.done():
                    controls.closing.set()
                    controls.stop.set()


def _require(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    """Refuse an argument of another type. Python would take True for the number 1."""
    is_stray_flag = isinstance(value, bool) and kind is not _FLAG
    if is_stray_flag or not isinstance(value, kind):
        raise SprintError(f"`{name}` must be {wanted}, not {type(value).__name__}")


def _refuse_nul(text: str) -> None:
    if "\0" in text:
        raise SprintError(f"{text!r} holds a NUL character, which git cannot take; remove it")


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise explain(error) from error


def _should_wait(idle: Idle, *, for_holds: bool) -> bool:
    if idle.state == SprintState.RUNNING:  # in another process
        return True
    needs_a_person = idle.hold and idle.hold.kind in _NEEDS_A_PERSON and not idle.hold.until
    is_stopped = idle.state in (SprintState.HELD, SprintState.PAUSED)
    return for_holds and is_stopped and not (needs_a_person or is_disabled())
