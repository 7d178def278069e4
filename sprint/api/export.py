"""Schedules for other platforms, and the question that their jobs ask."""

from typing import Any

from sprint.api.handle import Handle
from sprint.export import end_check, github_actions, jobs, kubernetes
from sprint.results import Rendered
from sprint.system.clock import parse_time


def workflow(handle: Handle, **options: Any) -> Rendered:
    """Render the workflow. The options are the fields of `ExportOptions`."""
    export = jobs.gather(handle._sprint, github_actions.PLATFORM, jobs.ExportOptions(**options))
    rendered = github_actions.workflow(export)
    return rendered._replace(warnings=export.warnings + rendered.warnings)


def cron_jobs(handle: Handle, **options: Any) -> Rendered:
    """Render the CronJobs. The options are the fields of `ExportOptions` and of `Choices`."""
    if options["time_zone"] is None:
        options["time_zone"] = kubernetes.DEFAULT_ZONE
    choices = kubernetes.Choices(*(options.pop(name) for name in kubernetes.Choices._fields))
    export = jobs.gather(handle._sprint, kubernetes.PLATFORM, jobs.ExportOptions(**options))
    rendered = kubernetes.cron_jobs(handle._sprint.repo, export, choices)
    return rendered._replace(warnings=export.warnings + rendered.warnings)


def have_ended(
    handle: Handle, loops: tuple[str, ...], since: str | None, *, backlog: bool
) -> list[end_check.Answer]:
    """Answer for the backlog, if asked, and then for each loop."""
    sprint = handle._sprint
    start = parse_time(since, sprint.clock()) if since else None
    end_check.catch_up(sprint)
    answers = [end_check.of_backlog(sprint, start)] if backlog else []
    return answers + [end_check.of_loop(sprint, loop) for loop in loops]
