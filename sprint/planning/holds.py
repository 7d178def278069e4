"""Holds: the whole sprint waits, with one message, until the cause is gone."""

import socket
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from sprint.settings import config
from sprint.store.project import Branch, Project
from sprint.store.records import Hold, Standing
from sprint.system import files
from sprint.system.clock import moment
from sprint.system.errors import SprintError
from sprint.system.git import Git, git_dir_of, literal
from sprint.system.text import digest

OF_ONE_MACHINE = ("login", "program", "machine")

_MAX_WAIT = timedelta(hours=1)
_MAX_WATCHED_PATHS = 200
# Where only trying again can tell that the cause is gone. Each wait doubles the last.
_FIRST_WAIT = {
    "limit": timedelta(minutes=5),
    "login": timedelta(minutes=15),
    "outage": timedelta(minutes=1),
    "program": timedelta(minutes=15),
    "baseline": timedelta(minutes=15),
    "landing": timedelta(minutes=15),
    "machine": timedelta(minutes=1),
}


def in_force(project: Project, standing: Standing) -> Hold | None:
    hold = standing.hold
    if not (hold and hold.circumstances and binds_here(hold)):
        return None
    if hold.until and hold.until <= project.clock():
        return None
    return hold if hold.circumstances == _circumstances(project, standing, hold) else None


def place(project: Project, standing: Standing, hold: Hold) -> None:
    """Hold for something that a firing ran into."""
    if (current := in_force(project, standing)) and current.kind == hold.kind:
        return  # another worker met it first
    hold = with_back_off(hold, standing.hold, project.clock())
    note(project, standing, replace(hold, circumstances=_circumstances(project, standing, hold)))


def note(project: Project, standing: Standing, hold: Hold) -> None:
    """Record a hold, and announce it unless it only prolongs the last."""
    is_new = not standing.hold or standing.hold.kind != hold.kind
    if hold == for_remote(standing):  # it must not replace one that waits for a person
        if is_new and not standing.told_unreachable:
            project.announce(standing, "hold", f"On hold: {hold.reason}")
        standing.told_unreachable = True
        return
    host = socket.gethostname() if standing.remote and hold.kind in OF_ONE_MACHINE else ""
    if is_new:
        project.announce(standing, "hold", f"On hold{host and ' on '}{host}: {describe(hold)}")
    standing.hold = replace(hold, after=standing.highest_id, host=host)


def binds_here(hold: Hold) -> bool:
    return hold.host in ("", socket.gethostname())


def with_back_off(hold: Hold, earlier: Hold | None, now: datetime) -> Hold:
    repeats = earlier.repeats + 1 if earlier and earlier.kind == hold.kind else 0
    if hold.kind not in _FIRST_WAIT or (hold.until and hold.until > now):
        return replace(hold, repeats=repeats)
    wait = min(_FIRST_WAIT[hold.kind] * 2 ** min(repeats, 10), _MAX_WAIT)
    return replace(hold, until=now + wait, repeats=repeats)


def describe(hold: Hold) -> str:
    return f"{hold.reason} (next try {moment(hold.until)})" if hold.until else hold.reason


def for_busy(branch: Branch) -> Hold | None:
    reason = f"{branch.busy} is under way on {branch.name}; finish or abort it"
    return Hold("landing", reason) if branch.busy else None


def for_remote(standing: Standing) -> Hold | None:
    return Hold("outage", standing.unreachable) if standing.unreachable else None


def for_full_disk(project: Project) -> Hold | None:
    reason = files.lack_of_space(project.common) or files.lack_of_space(project.pool)
    return Hold("machine", reason) if reason else None


def _circumstances(project: Project, standing: Standing, hold: Hold) -> str:
    """A fingerprint of the things whose change may have removed the cause."""
    facts: list[object] = [standing.settings]
    if hold.kind == "machine":  # such as a backlog that could not be read
        with suppress(OSError):
            backlog = Path(config.parse(standing.settings).backlog).expanduser()
            facts.append((project.home / backlog).stat().st_mtime_ns)
    if hold.kind in ("baseline", "streak", "landing"):
        with suppress(SprintError):
            facts.append(branch := project.branch())
            if hold.kind == "landing" and branch.checkout:
                facts += _obstacles(branch.checkout, hold.paths[:_MAX_WATCHED_PATHS])
    return digest(*facts)


def _obstacles(checkout: Path, paths: list[str]) -> list[object]:
    git = Git(checkout).with_options("--no-optional-locks")
    status = git("status", "--porcelain", "--ignored", "--", *map(literal, paths)) if paths else ""
    return [status, (git_dir_of(checkout) / "index.lock").exists()]
