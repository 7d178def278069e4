"""Prompt: everything that a fresh agent needs to know, from strict templates."""

import re
from functools import lru_cache

import jinja2

from sprint.backlog.model import Item
from sprint.branch import trailers
from sprint.firing.task import Errand
from sprint.planning.readiness import Plan
from sprint.store.project import Project
from sprint.system import files
from sprint.system.errors import SprintError
from sprint.system.text import head
from sprint.workspace.worktree import OUTCOME_FILE

_MAX_PROSE = 20_000
_MAX_DIFF = 60_000
_MAX_REVIEWED_DIFF = 400_000
_NOTES = 10
_ATTEMPTS_SHOWN = 3


def task_prompt(project: Project, plan: Plan, firing_id: int) -> str:
    earlier = [r for r in plan.earlier if r.work or r.outcome in ("failed", "parked")]
    if isinstance(errand := plan.task, Errand):
        failed = [record for record in earlier if record.outcome in ("failed", "parked")][-1:]
        given = {"spec": errand.spec, "data": errand.data, "last_result": errand.last_result}
        return _render(project, plan, "loop.md", firing=firing_id, earlier=failed, **given)
    work = next((record.work for record in reversed(earlier) if record.work), "")
    return _render(
        project,
        plan,
        "item.md",
        firing=firing_id,
        attempt=plan.attempt,
        earlier=earlier[-_ATTEMPTS_SHOWN:],
        diff=diff_of(project, work, _MAX_DIFF) if work else "",
        notes=project.state.latest_landed(_NOTES, having="notes")[::-1],
    )


def review_prompt(project: Project, plan: Plan, work: str) -> str:
    return _render(project, plan, "review.md", diff=diff_of(project, work, _MAX_REVIEWED_DIFF))


def subject(plan: Plan, firing_id: int) -> str:
    if isinstance(item := plan.task, Errand):
        return f"chore: {item.name}"
    values = {"name": item.name, "description": item.description, "text": item.title}
    return _fill(
        plan.view.settings.subject, "sprint.toml: `subject`", values | {"firing": firing_id}
    )


def check_templates(project: Project, plan: Plan) -> None:
    """Find a mistake in the project's own templates before anything is claimed or spent."""
    if not trailers.compose(subject(plan, 0), "", {}).strip():
        raise SprintError(
            f"sprint.toml: `subject` is empty for {plan.task.name}; add {{{{ text }}}}"
        )
    if _override(project, plan, "loop.md" if isinstance(plan.task, Errand) else "item.md"):
        task_prompt(project, plan, 0)
    if plan.view.settings.review and _override(project, plan, "review.md"):
        _render(project, plan, "review.md", diff="")


def diff_of(project: Project, commit: str, limit: int) -> str:
    patch = project.git.start_of(limit + 1, "diff-tree", "-p", "-M", "--no-commit-id", commit, "--")
    return head(patch.decode(errors="replace").rstrip("\n"), limit)


def _render(project: Project, plan: Plan, name: str, **values: object) -> str:
    settings = plan.view.settings
    item = plan.task if isinstance(plan.task, Item) else None
    values |= {
        "item": item,
        "task": plan.task.spec.prompt if isinstance(plan.task, Errand) else plan.task.source,
        "prose": [head(text, _MAX_PROSE) for text in item.prose] if item else [],
        "answers": plan.memory.answers,
        "settings": settings,
        "outcome_file": OUTCOME_FILE,
        "scheduling": _source(project, plan, "schedule.md") if settings.self_schedule else "",
    }
    return _fill(_source(project, plan, name), f"{settings.prompts}/{name}", values)


def _source(project: Project, plan: Plan, name: str) -> str:
    data = _override(project, plan, name) or (files.shipped("prompts") / name).read_bytes()
    return data.decode("utf-8-sig", "replace")


def _override(project: Project, plan: Plan, name: str) -> bytes | None:
    return project.read(plan.view.branch, f"{plan.view.settings.prompts}/{name}")


def _fill(source: str, origin: str, values: dict[str, object]) -> str:
    try:
        return _compile(source).render(values)
    except Exception as error:  # a template is the user's code, and can raise anything
        line = f":{error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise SprintError(f"{origin}{line}: {error}; it can use {', '.join(values)}") from None


@lru_cache(maxsize=8)
def _compile(source: str) -> jinja2.Template:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["fenced"] = _fenced
    return environment.from_string(source)


def _fenced(text: str) -> str:
    """A code block that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text}\n{fence}"
