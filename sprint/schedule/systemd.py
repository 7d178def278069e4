"""Systemd user timers: a timer and a service for each job."""

import os
import re
import shlex
from datetime import datetime
from pathlib import Path

from sprint.schedule import daylight
from sprint.schedule.expression import Expression, parse
from sprint.schedule.protocol import Entry, Job, Scheduler, bare_environment, call, require_plain
from sprint.system import files
from sprint.system.clock import Clock, now
from sprint.system.errors import SchedulerError, SchedulerFailed
from sprint.system.text import one_line

_WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
_TIMER = """\
[Unit]
Description=sprint {id}

[Timer]
{calendars}
AccuracySec=1s

[Install]
WantedBy=timers.target
"""
_SERVICE = """\
[Unit]
Description=sprint {id}

[Service]
Type=oneshot
KillMode=process
ExecStart={command}
"""


class Systemd(Scheduler):
    name = "systemd"
    program = "systemctl"

    def __init__(self, clock: Clock = now) -> None:
        self._clock = clock
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        self._folder = Path(config, "systemd", "user")

    def render(self, job: Job) -> str:
        return "\n".join(self._units(job))

    def installed(self) -> list[Entry]:
        entries = []
        for timer in sorted(self._folder.glob("sprint-*.timer")):
            job_id = timer.stem.removeprefix("sprint-")
            units = [os.fsdecode(f.read_bytes()) for f in self._files(job_id) if f.is_file()]
            if units[0].startswith(f"[Unit]\nDescription=sprint {job_id}\n"):
                entries.append(Entry(job_id, "\n".join(units), _words(units[-1])))
        return entries

    def change(self, install: list[Job], remove: list[str]) -> None:
        units = {job.id: self._units(job) for job in install}
        if remove:
            call("systemctl", "--user", "disable", "--now", *map(_timer, remove), env=_bus())
            self._delete(remove)
        self._folder.mkdir(parents=True, exist_ok=True)
        for job_id, texts in units.items():
            for file, text in zip(self._files(job_id), texts, strict=True):
                files.write_atomically(file, text.encode())
        try:
            _systemctl("daemon-reload")
            if units:
                _systemctl("enable", *map(_timer, units))
                _systemctl("restart", *map(_timer, units))
        except SchedulerError:
            self._delete(list(units))  # otherwise they would look installed
            raise

    def environment(self) -> dict[str, str]:
        return bare_environment("/usr/local/bin:/usr/bin:/bin") | _bus()

    def trouble(self) -> str:
        if Path("/var/lib/systemd/linger", self.environment()["LOGNAME"]).exists():
            return ""
        return "user timers stop when you log out; run `loginctl enable-linger`"

    def _units(self, job: Job) -> tuple[str, str]:
        require_plain(job, self.name)
        found = calendars(parse(job.expression), self._clock())
        timer = _TIMER.format(id=job.id, calendars="\n".join(f"OnCalendar={c}" for c in found))
        return timer, _SERVICE.format(id=job.id, command=" ".join(map(_quoted, job.detached)))

    def _files(self, job_id: str) -> tuple[Path, Path]:
        return self._folder / _timer(job_id), self._folder / f"sprint-{job_id}.service"

    def _delete(self, job_ids: list[str]) -> None:
        for file in (file for job_id in job_ids for file in self._files(job_id)):
            file.unlink(missing_ok=True)


def calendars(expression: Expression, now: datetime) -> list[str]:
    """Systemd ANDs the day and the weekday within a line, and ORs its lines."""
    daylight.refuse(expression, now, "systemd", "skips")
    minute, hour, day, month = (_listed(expression, field) for field in range(4))
    if expression.is_hourly and daylight.keeps_whole_hours(now):
        return [f"*-*-* *:{minute}:00 UTC"]  # local time would skip autumn's repeated hour
    names = ",".join(_WEEKDAYS[weekday] for weekday in expression.fields[4])
    weekday = "" if expression.is_any(4) else f"{names} "
    days = [("", day), (weekday, "*")] if expression.either_day else [(weekday, day)]
    return [f"{weekday}*-{month}-{day} {hour}:{minute}:00" for weekday, day in days]


def _listed(expression: Expression, field: int) -> str:
    values = expression.fields[field]
    return "*" if expression.is_any(field) else ",".join(f"{value:02}" for value in values)


def _timer(job_id: str) -> str:
    return f"sprint-{job_id}.timer"


def _quoted(word: str) -> str:
    return '"' + re.sub(r"[%$]", r"\g<0>\g<0>", re.sub(r'["\\]', r"\\\g<0>", word)) + '"'


def _words(service: str) -> list[str]:
    line = service.partition("ExecStart=")[2].partition("\n")[0]
    try:
        return shlex.split(re.sub(r"([%$])\1", r"\1", line))
    except ValueError:  # someone has edited it
        return []


def _bus() -> dict[str, str]:
    return {"XDG_RUNTIME_DIR": os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"}


def _systemctl(*arguments: str) -> None:
    ending, _, error = call("systemctl", "--user", *arguments, env=_bus())
    if not ending.ok:
        raise SchedulerFailed(
            f"`systemctl --user {arguments[0]}` {ending}: {one_line(error, 300)}; "
            "log in to a systemd session, or choose another `scheduler`"
        )
