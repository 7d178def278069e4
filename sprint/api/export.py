"""Schedules for other platforms, and the question that their jobs ask."""

from sprint.api.handle import Handle
from sprint.export import end_check, github_actions, kubernetes
from sprint.export.jobs import ExportOptions as ExportOptions
from sprint.results import Rendered
from sprint.system.clock import parse_time


def workflow(handle: Handle, options: ExportOptions) -> Rendered:
    return github_actions.workflow(handle._sprint, options)


def cron_jobs(handle: Handle, options: ExportOptions) -> Rendered:
    return kubernetes.cron_jobs(handle._sprint, options)


def have_ended(
    handle: Handle, loops: tuple[str, ...], since: str | None, *, backlog: bool
) -> list[end_check.Answer]:
    """Answer for the backlog, if asked, and then for each loop."""
    sprint = handle._sprint
    start = parse_time(since, sprint.clock()) if since else None
    end_check.catch_up(sprint)
    answers = [end_check.of_backlog(sprint, start)] if backlog else []
    return answers + [end_check.of_loop(sprint, loop) for loop in loops]
