"""`Sprint`: what a person can do with a sprint, for programs. `docs/api.md` is its manual."""

import os
from pathlib import Path
from types import UnionType

from sprint import results
from sprint.api import firing as firings
from sprint.api import items, log, reports, schedule, status
from sprint.api.firing import Controls
from sprint.api.handle import Handle, explaining_errors, open_at, refuse_inside_firing
from sprint.remote import sharing
from sprint.settings.schema import MAX_WORKERS
from sprint.system.errors import SprintError

_FLAG = bool | int | None


class Sprint:
    """The sprint of one repository. Every expected failure is raised as a `SprintError`."""

    def __init__(self, handle: Handle) -> None:
        """Use `Sprint.open`."""
        _require("project", handle, Handle, "opened with `Sprint.open(path)`")
        self._handle = handle

    @classmethod
    def open(cls, path: str | os.PathLike[str] = ".", name: str | None = None) -> "Sprint":
        """The sprint of this name, in the repository that holds the path.

        Without a name, it is that of the branch which is checked out there, or else the main one.
        """
        _require("name", name, str | None, "a string")
        if isinstance(path, os.PathLike):
            path = os.fspath(path)
        _require("path", path, str, "a string or a Path")
        _refuse_nul(path)
        with explaining_errors():
            return cls(open_at(Path(path).absolute(), name=name))

    def items(self) -> list[results.ItemResult]:
        """Every item of the backlog, in the order of the file."""
        with explaining_errors():
            return items.listed(self._to_read())

    def status(self) -> results.Status:
        with explaining_errors():
            return status.read(self._to_read())

    def report(self, *revisions: str) -> results.Report:
        """The landings in these revision ranges, or on the branch, and what looks wrong."""
        for revision in revisions:
            _require("revisions", revision, str, "strings, each an argument of its own")
            _refuse_nul(revision)
        with explaining_errors():
            return reports.review(self._to_read(), revisions).report

    def add(self, *texts: str) -> list[results.ItemResult]:
        """Add one item for each text, after the last unfinished item."""
        for text in texts:
            _require("texts", text, str, "strings, each an argument of its own")
        return items.add(self._to_change(), list(texts))

    def fire(self, *, item_id: str = "", loop: str = "") -> results.FiringResult | None:
        """Fire the top ready item, the item with this ID or this loop. None if it is not ready."""
        _require("item_id", item_id, str, "a string, such as an item's `id`")
        _require("loop", loop, str | None, "a string")
        if item_id and loop:
            raise SprintError("both `item_id` and `loop` say what to fire; give one")

        result = firings.fire(self._to_change(), Controls(), item_id, loop)
        return None if isinstance(result, results.Idle) else log.result(self._handle, result)

    def run(self, *, workers: int | None = None, wait: bool = False) -> results.RunResult:
        """Fire until nothing is ready. With `wait`, a pause or a hold is waited out."""
        _require("workers", workers, int | None, "an integer")
        _require("wait", wait, _FLAG, "True or False")
        if workers is not None and not 1 <= workers <= MAX_WORKERS:
            raise SprintError(f"`workers` cannot be {workers}; give 1 to {MAX_WORKERS}")

        return firings.run(self._to_change(), Controls(), workers, wait=wait)

    def retry(self, item: str, answer: str = "", *, fresh: bool = False) -> results.ItemResult:
        """Reopen an item with new attempts. `item` is its name, ID, line or part of its text.

        With `fresh`, the next agent does not get the work of earlier firings.
        """
        _require("item", item, str, "a string, such as an item's `id`")
        _require("answer", answer, str, "a string")
        _require("fresh", fresh, _FLAG, "True or False")
        return items.retry(self._to_change(), item, answer, fresh=fresh)

    def tell(self, item: str, text: str) -> results.ItemResult:
        """Give an item a text for its agent, whether it is open, running, parked or done."""
        _require("item", item, str, "a string, such as an item's `id`")
        _require("text", text, str, "a string")
        return items.tell(self._to_change(), item, text).item

    def reject(self, firing: int | str, why: str) -> results.FiringResult:
        """Revert a landing through the gate and reopen its item. Returns the revert's firing.

        `firing` is the landing's firing ID, or the name of an item or a loop for its latest one.
        """
        _require("firing", firing, int | str, "a firing's `id`, or a name")
        _require("why", why, str, "a string")
        return log.result(self._handle, firings.reject(self._to_change(), Controls(), firing, why))

    def pause(self) -> None:
        """Start no firing until `resume`."""
        schedule.pause(self._handle)

    def resume(self) -> None:
        """Lift the pause and every hold, and restart paused loops."""
        schedule.resume(self._to_change())

    def stop(self, firing: int) -> None:
        """Ask a running firing to stop. Its work is kept and its item is parked."""
        _require("firing", firing, int, "an integer, such as a firing's `id`")
        schedule.stop_firing(self._to_change(), firing)

    def _to_read(self) -> Handle:
        sharing.pull_briefly(self._handle._sprint)
        return self._handle

    @explaining_errors()
    def _to_change(self) -> Handle:
        refuse_inside_firing()
        return self._handle


def _require(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    """Refuse an argument of another type. Python would take True for the number 1."""
    is_stray_flag = isinstance(value, bool) and kind is not _FLAG
    if is_stray_flag or not isinstance(value, kind):
        raise SprintError(f"`{name}` must be {wanted}, not {type(value).__name__}")


def _refuse_nul(text: str) -> None:
    if "\0" in text:
        raise SprintError(f"{text!r} holds a NUL character, which git cannot take; remove it")
