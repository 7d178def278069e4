"""Prompts, from the project's own Jinja templates or else the built-in ones."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from sprint.planning.assignment import Assignment
from sprint.store.records import FiringRecord, Outcome
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files
from sprint.system.errors import SprintError
from sprint.system.text import digest
from sprint.tasks import diffs
from sprint.workspace.workspace import OUTCOME_FILE

_MAX_REVIEWED_DIFF = 400_000
_OBJECTIONS_SHOWN = 3


class Prompts(Struct, frozen=True):
    sprint: StoredSprint
    assignment: Assignment
    values: Mapping[str, object]  # for every template of this task

    @property
    def cache(self) -> Path:
        """The folder for compiled templates. `AgentTask.begin` makes it, and no preview does."""
        return self.sprint.repo.directory / "compiled"

    def render(self, name: str, **values: object) -> str:
        settings = self.assignment.view.settings
        values |= {
            "outcome_file": OUTCOME_FILE,
            **self.values,
            "answers": self.assignment.item_record.answers,
            "settings": settings,
            "scheduling": self._source("schedule.md") if settings.self_schedule else "",
        }
        if "decided" not in values:
            lists = {key: values.get(key, []) for key in ("decisions", "remarks")}
            values["decided"] = self.render("decisions.md", decided="", **lists)
        return fill(self._source(name), f"{settings.prompts}/{name}", values, self.cache)

    def review(self, record: FiringRecord) -> str:
        earlier = (text for each in (*self.assignment.earlier, record) for text in each.objections)
        return self.render(
            "review.md",
            objections=[*earlier][-_OBJECTIONS_SHOWN:],
            diff=diffs.for_prompt(self.sprint.git, record.work, _MAX_REVIEWED_DIFF),
            old_tests=record.old_tests_output,
            test_changes=record.test_changes,
        )

    def is_own(self, name: str) -> bool:
        return bool(self._own(name))

    def _source(self, name: str) -> str:
        data = self._own(name) or (files.bundled("prompts") / name).read_bytes()
        return data.decode("utf-8-sig", "replace")

    def _own(self, name: str) -> bytes | None:
        view = self.assignment.view
        return self.sprint.read(view.branch, f"{view.settings.prompts}/{name}")


def has_failed(record: FiringRecord) -> bool:
    """Whether a later prompt should tell of this firing's failure."""
    return record.outcome in (Outcome.FAILED, Outcome.PARKED)


def describe_call(assignment: Assignment, firing_id: int, task: str) -> str:
    return f"Firing {firing_id} would give {task} to {assignment.agent}."


def fill(source: str, origin: str, values: Mapping[str, object], cache: Path | None = None) -> str:
    from jinja2 import TemplateSyntaxError  # a firing that finds nothing to do needs no template

    from sprint.tasks.compiling import compiled

    file = cache / digest(origin) if cache else None
    try:
        return compiled(source, file).render(values)
    except Exception as error:  # a template is the user's code, and can raise anything
        line = f":{error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
        raise SprintError(f"{origin}{line}: {error}; it can use {', '.join(values)}") from None
