"""Keep a repository's scheduler entries in line with its state."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zoneinfo import ZoneInfo

from sprint.schedule import choice, entries
from sprint.schedule.entries import Change
from sprint.schedule.expression import parse
from sprint.schedule.foreground import Foreground
from sprint.schedule.protocol import Job, Scheduler
from sprint.settings.message_kinds import MessageKind
from sprint.store import known_projects
from sprint.store.project import Project
from sprint.store.records import Schedule
from sprint.workspace.environment import carried

# A "part" is whatever has its own job: the backlog, the sweep, or a loop, named by its ID.
BACKLOG, SWEEP = "", "sweep"
# -P keeps a folder called `sprint` in the home directory from being imported.
PROGRAM = (sys.executable, "-P", "-m", "sprint")


def scheduler(project: Project) -> Scheduler:
    setting = project.last_settings.scheduler
    return choice.choose(setting, project.directory, project.clock)


def expressions(project: Project) -> dict[str, str]:
    """When each part of the repository should be fired."""
    scheduling = project.state.scheduling.get()
    found = {BACKLOG: scheduling.schedule.expression if scheduling.schedule else ""}
    found |= {loop.id: loop.cron for loop in project.state.loops() if loop.active}
    return {part: text for part, text in (found | {SWEEP: scheduling.sweep}).items() if text}


def drift(project: Project) -> list[Change]:
    """What `sync` would change."""
    chosen, scheduling = scheduler(project), project.state.scheduling.get()
    if isinstance(chosen, Foreground) and chosen.is_running():
        return []  # the other schedulers' entries wait for it to end
    program = (*(scheduling.program or PROGRAM), "fire", "--scheduled", str(project.home))
    env = job_environment(project, scheduling.env)
    jobs = [
        Job(entries.job_id(project.home, part), text, (*program, *filter(None, [part])), env)
        for part, text in expressions(project).items()
    ]
    return entries.changes(project.home, jobs, chosen)


def sync(project: Project) -> list[Change]:
    with project.lock():
        entries.apply(changes := drift(project))
        known_projects.mark(project.home, is_scheduled=bool(expressions(project)))
        project.state.scheduling.mark_synced()
    return changes


def sync_if_needed(project: Project) -> None:
    if project.state.scheduling.get().unsynced:
        sync(project)


@contextmanager
def editing(project: Project) -> Iterator[None]:
    """Wrap a user's change to what is scheduled. If the scheduler refuses it, roll it back."""
    with project.lock(), project.state.transaction():
        if not expressions(project):  # otherwise this shell may lack what the others need
            remember_environment(project)
        yield
        sync(project)


def remember_environment(project: Project) -> None:
    project.state.scheduling.remember_environment(carried(os.environ, project.home), PROGRAM)


def job_environment(project: Project, env: dict[str, str]) -> dict[str, str]:
    """The variables that are written in the scheduler's entry.

    Its PATH finds the agent, and the programs that remove the entry if the repository is gone.
    """
    settings, path = project.last_settings, env.get("PATH", os.defpath)
    profile = settings.profiles[settings.default_agent]
    agent = [*profile.wrap[:1], profile.kind, *profile.command.split()[:1]]
    names = filter(None, (*agent, *scheduler(project).programs(), "git"))
    needed = {str(Path(found).parent) for name in names if (found := shutil.which(name, path=path))}
    folders = [folder for folder in path.split(os.pathsep) if folder in needed]
    own = {"PATH": os.pathsep.join(dict.fromkeys([*folders, "/usr/bin", "/bin"]))}
    return own | {name: env[name] for name in ("XDG_STATE_HOME",) if name in env}


def start(project: Project, schedule: Schedule) -> None:
    with editing(project):
        remember_environment(project)
        project.state.scheduling.start(schedule)


def stop(project: Project, announcement: str = "") -> bool:
    """End the backlog's schedule. If its entry cannot be removed now, a later firing does that."""
    with project.lock():
        with project.state.transaction():
            if (had := project.state.scheduling.get().schedule is not None) and announcement:
                project.announce(MessageKind.SCHEDULE_ENDED, announcement)
            project.state.scheduling.stop()
        return any(change.id == entries.job_id(project.home) for change in sync(project)) or had


def zone_trouble(project: Project) -> str:
    """Warn if TZ differs from the system's time zone, which is the one that schedulers use."""
    system = Path("/etc/localtime")
    is_timed = any(not parse(text).is_hourly for text in expressions(project).values())
    if not (is_timed and system.is_file()) or isinstance(scheduler(project), Foreground):
        return ""
    with system.open("rb") as rules:
        theirs = project.clock().astimezone(ZoneInfo.from_file(rules))
    if theirs.utcoffset() == project.clock().astimezone().utcoffset():
        return ""
    return (
        f"the scheduler ignores TZ, and reads hours as {theirs:%Z}; unset TZ to see the true times"
    )


def scheduled_repositories() -> list[Path]:
    return [known.root for known in known_projects.everything() if known.is_scheduled]
