"""The sprint as one scheduled workflow."""

from collections.abc import Iterator

from sprint.export.jobs import Export, ExportedJob, ExportOptions, Platform, gather
from sprint.export.rendering import render, slug, unique_slug
from sprint.results import Rendered
from sprint.store.stored_sprint import StoredSprint
from sprint.system.secrets import FORGE_TOKEN
from sprint.system.text import digest

_PLATFORM = Platform("GitHub Actions", min_interval_minutes=5)
_MAX_MINUTES = 360  # the time limit of a job on GitHub's own runners
_MAX_FILE_NAME = 60


def workflow(sprint: StoredSprint, options: ExportOptions) -> Rendered:
    export = gather(sprint, _PLATFORM, options)
    text = render(
        "workflow.yml.j2",
        _without_expressions,
        export=export,
        jobs={_key(job): job for job in export.jobs},
        group=f"sprint-{digest(export.sprint or export.branch)[:8]}",
        max_minutes=_MAX_MINUTES,
        cache_key=lambda job: digest(export.since, export.requirement, *job.programs)[:16],
    )
    return Rendered(text, [*export.warnings, *_warnings(export)], list(_steps(export)))


def _key(job: ExportedJob) -> str:
    words = ("loop", slug(job.loop, 30), job.loop_id) if job.loop else ("backlog",)
    return "-".join(filter(None, words))


def _without_expressions(text: str) -> str:
    return text.replace("${{", "${{ '${{' }}")


def _warnings(export: Export) -> Iterator[str]:
    if not export.requirement:
        yield (
            "a runner cannot fetch this copy of sprint, so the jobs will fail; export again with "
            "--install and a URL that pip can install it from"
        )
    if any(job.minutes > _MAX_MINUTES for job in export.jobs):
        yield "GitHub ends a job after 6 hours, and a slow firing may take longer; lower `timeout`"
    if export.opens_requests:
        yield (
            "pull requests made with the job's own token start no CI; store a token of yours or "
            f"of an app with `gh secret set {FORGE_TOKEN}`"
        )


def _steps(export: Export) -> Iterator[str]:
    file = unique_slug(f"sprint-{export.sprint}", _MAX_FILE_NAME) if export.sprint else "sprint"
    path = f".github/workflows/{file}.yml"
    yield f"Commit this as {path} on the default branch. Its times are in UTC."
    for name in export.secrets:
        yield f"Store a secret: gh secret set {name}"
    if export.opens_requests:
        yield "In the repository's settings, allow GitHub Actions to create pull requests."
