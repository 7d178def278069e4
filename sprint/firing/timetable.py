"""The sprint's own schedule: starting it, and every way in which it ends."""

import os
import shutil
import sys
from datetime import timedelta
from pathlib import Path

from sprint.clock import moment
from sprint.config import Settings
from sprint.firing.environment import without_own_venv
from sprint.project import Project
from sprint.records import Schedule
from sprint.schedule.crontab import Crontab
from sprint.schedule.protocol import Job, Scheduler
from sprint.text import digest

MAX_TIME_WITHOUT_LANDING = timedelta(days=7)

# Where things are, never how to log in to them.
_CARRIED = (
    "PATH",
    "LANG",
    "LC_ALL",
    "USER",
    "TZ",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "GIT_CONFIG_GLOBAL",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "JAVA_HOME",
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
)


def scheduler() -> Scheduler:
    return Crontab()


def job_id(root: Path) -> str:
    return digest(root)[:8]


def job(project: Project, settings: Settings, expression: str) -> Job:
    """The job's own PATH reaches the agent, and what a tick needs once the repository is gone."""
    profile = settings.profiles[settings.default_agent]
    agent = [*profile.wrap[:1], profile.kind, *profile.command.split()[:1]]
    found = (shutil.which(name) for name in (*agent, *scheduler().programs(), "git") if name)
    needed = {str(Path(program).parent) for program in found if program}
    carried = carried_environment(project)
    folders = [folder for folder in carried["PATH"].split(os.pathsep) if folder in needed]
    path = os.pathsep.join(dict.fromkeys([*folders, "/usr/bin", "/bin"]))
    # -P keeps a folder called `sprint` in the home directory from being imported.
    argv = (sys.executable, "-P", "-m", "sprint", "fire", "--scheduled", str(project.home))
    env = {"PATH": path} | {name: carried[name] for name in ("XDG_STATE_HOME",) if name in carried}
    return Job(job_id(project.home), expression, argv, env)


def carried_environment(project: Project) -> dict[str, str]:
    """The part of this shell's environment that scheduled firings get."""
    env = {name: os.environ[name] for name in _CARRIED if name in os.environ}
    folders = without_own_venv(env.get("PATH", os.defpath), project.home)
    absolute = (str(Path(folder)) for folder in folders if folder.startswith("/"))
    return env | {"PATH": os.pathsep.join(dict.fromkeys(absolute))}


def start(project: Project, entry: Job, schedule: Schedule) -> None:
    with project.lock():
        # Recorded first: an entry that the state did not know of would remove itself.
        with project.state.changing() as standing:
            before, standing.schedule = standing.schedule, schedule
            standing.env = carried_environment(project)
        try:
            scheduler().install(entry)
        except Exception:
            with project.state.changing() as standing:
                standing.schedule = before
            raise


def stop(project: Project, announcement: str = "") -> bool:
    """Remove the schedule. It stays on record until that works, so a later firing can finish."""
    with project.lock():
        removed = scheduler().remove(job_id(project.home))
        with project.state.changing() as standing:
            if announcement and standing.schedule:
                project.announce(standing, "schedule-ended", announcement)
            standing.schedule = None
    return removed


def why_over(project: Project, schedule: Schedule) -> str:
    now = project.clock()
    if schedule.until and now >= schedule.until:
        return f"The schedule ended at {moment(schedule.until)}, as asked"
    landed = [record.finished or now for record in project.state.latest_landed(1)]
    if now - max([schedule.since, *landed]) >= MAX_TIME_WITHOUT_LANDING:
        return "The schedule ended after 7 days without a landing; `sprint start` begins it again"
    return ""
