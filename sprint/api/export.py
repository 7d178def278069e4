"""Schedules for other platforms, and the question that their jobs ask."""

from sprint.api.handle import Handle
from sprint.export import end_check, github_actions, jobs, kubernetes
from sprint.export.jobs import ExportOptions as ExportOptions
from sprint.export.kubernetes import DEFAULT_ZONE as DEFAULT_ZONE
from sprint.export.rendering import Rendered as Rendered
from sprint.system.clock import parse_time


def workflow(handle: Handle, options: ExportOptions) -> Rendered:
    export = jobs.gather(handle._project, github_actions.PLATFORM, options)
    rendered = github_actions.workflow(export)
    return rendered._replace(warnings=export.warnings + rendered.warnings)


def cron_jobs(handle: Handle, options: ExportOptions, **choices: str) -> Rendered:
    export = jobs.gather(handle._project, kubernetes.PLATFORM, options)
    rendered = kubernetes.cron_jobs(handle._project, export, kubernetes.Choices(**choices))
    return rendered._replace(warnings=export.warnings + rendered.warnings)


def have_ended(
    handle: Handle, loops: tuple[str, ...], since: str | None, *, backlog: bool
) -> list[end_check.Answer]:
    """Answer for the backlog, if asked, and then for each loop."""
    project = handle._project
    start = parse_time(since, project.clock()) if since else None
    end_check.catch_up(project)
    answers = [end_check.of_backlog(project, start)] if backlog else []
    return answers + [end_check.of_loop(project, loop) for loop in loops]
