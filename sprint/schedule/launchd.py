"""Launchd agents in the user's login session, where the keychain can be reached."""

import itertools
import os
import plistlib
import time
from datetime import datetime
from pathlib import Path
from xml.parsers.expat import ExpatError

from sprint.schedule import daylight
from sprint.schedule.expression import Expression, parse
from sprint.schedule.protocol import Entry, Job, Scheduler, bare_environment, call, require_plain
from sprint.system import files
from sprint.system.clock import Clock, now
from sprint.system.debug import ignoring
from sprint.system.errors import SchedulerError, SchedulerFailed
from sprint.system.text import one_line

_KEYS = ("Minute", "Hour", "Day", "Month", "Weekday")
_PREFIX = "local.sprint."
_PROTECTED = ("Desktop", "Documents", "Downloads")
_MAX_INTERVALS = 5000
_BOOTSTRAP_TRIES = 10


class Launchd(Scheduler):
    name = "launchd"
    program = "launchctl"

    def __init__(self, clock: Clock = now) -> None:
        self._clock = clock
        self._folder = Path.home() / "Library" / "LaunchAgents"
        self._errors = Path.home() / "Library" / "Logs" / "sprint.log"
        self._domain = f"gui/{os.getuid()}"

    def render(self, job: Job) -> str:
        require_plain(job, self.name)
        agent = {
            "Label": _PREFIX + job.id,
            "ProgramArguments": job.detached,
            "StartCalendarInterval": intervals(parse(job.expression), self._clock()),
            "AbandonProcessGroup": True,
            "ProcessType": "Interactive",  # or its CPU and disk are throttled
            "StandardErrorPath": str(self._errors),
        }
        return plistlib.dumps(agent).decode()

    def installed(self) -> list[Entry]:
        return [_entry(file) for file in sorted(self._folder.glob(f"{_PREFIX}*.plist"))]

    def change(self, install: list[Job], remove: list[str]) -> None:
        texts = dict.fromkeys(remove, "") | {job.id: self.render(job) for job in install}
        for folder in (self._folder, self._errors.parent):
            folder.mkdir(parents=True, exist_ok=True)
        for job_id, text in texts.items():
            file = self._folder / f"{_PREFIX}{job_id}.plist"
            file.unlink(missing_ok=True)
            call("launchctl", "bootout", f"{self._domain}/{file.stem}")
            if text:
                files.write_atomically(file, text.encode())
                self._bootstrap(file)

    def environment(self) -> dict[str, str]:
        socket = call("launchctl", "getenv", "SSH_AUTH_SOCK")[1].strip()
        inherited = os.environ.get("SSH_AUTH_SOCK", "")
        socket = socket or (inherited if "com.apple.launchd" in inherited else "")
        agent = {"SSH_AUTH_SOCK": socket} if socket else {}
        return bare_environment("/usr/bin:/bin:/usr/sbin:/sbin") | agent

    def cautions(self, root: Path) -> list[str]:
        asleep = "an idle Mac sleeps between runs and misses them; run `caffeinate -i` meanwhile"
        denied = (
            f"macOS denies scheduled jobs your {name} folder, although this terminal may read it; "
            f"move {root}, or give Python Full Disk Access. Errors go to {self._errors}"
            for name in _PROTECTED
            if root.is_relative_to(Path.home() / name)
        )
        return [asleep, *denied]

    def trouble(self) -> str:
        if call("launchctl", "print-disabled", self._domain)[0].ok:
            return ""
        return "launchd agents run only while you are logged in at the Mac's screen; log in there"

    def _bootstrap(self, file: Path) -> None:
        """Load the job, with retries, since `bootout` can return before the old job is gone."""
        for _ in range(_BOOTSTRAP_TRIES):
            ending, _, error = call("launchctl", "bootstrap", self._domain, str(file))
            if ending.ok:
                return
            time.sleep(0.2)
        file.unlink()
        raise SchedulerFailed(
            f"`launchctl bootstrap` {ending}: {one_line(error, 300)}; "
            "log in at the Mac's screen, or choose another `scheduler`"
        )


def intervals(expression: Expression, now: datetime) -> list[dict[str, int]]:
    """Launchd takes single values, with a key left out for "any", and ORs day and weekday."""
    daylight.refuse(expression, now, "launchd", "skips")
    daylight.refuse(expression, now, "launchd", "repeats")
    limited = [field for field in range(5) if not expression.is_any(field)]
    if expression.either_day:
        groups = [[field for field in limited if field != other] for other in (4, 2)]
        groups = groups if {2, 4} <= set(limited) else [min(groups, key=len)]
    elif {2, 4} <= set(limited):
        raise SchedulerError(
            f"launchd cannot keep `{expression.text}`, which needs both its day and its weekday "
            'to match; drop one of them, or set scheduler = "crontab"'
        )
    else:
        groups = [limited]
    found = (
        {_KEYS[field]: value for field, value in zip(group, values, strict=True)}
        for group in groups
        for values in itertools.product(*(expression.fields[field] for field in group))
    )
    if len(listed := list(itertools.islice(found, _MAX_INTERVALS + 1))) > _MAX_INTERVALS:
        raise SchedulerError(
            f"launchd would need over {_MAX_INTERVALS:,} entries for `{expression.text}`; "
            'simplify it, or set scheduler = "crontab"'
        )
    return listed


def _entry(file: Path) -> Entry:
    data, words = file.read_bytes(), []
    with ignoring("someone has edited the file", ValueError, KeyError, TypeError, ExpatError):
        words = plistlib.loads(data)["ProgramArguments"]
    return Entry(file.stem.removeprefix(_PREFIX), os.fsdecode(data), words)
