"""Edit the user's crontab. Our lines end in a marker; all others are kept byte for byte."""

import os
import re
import shlex
import shutil
import time

import psutil

from sprint.schedule import expression
from sprint.schedule.protocol import Entry, Job, Scheduler, bare_environment, call
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.errors import SchedulerError, SchedulerFailed
from sprint.system.locks import FileLock
from sprint.system.patterns import regex
from sprint.system.text import one_line

_MAX_COMMAND = 998  # bytes; Debian's cron refuses more
_BACKUPS = 20
_DAEMONS = ("cron", "crond", "cronie", "fcron")
_NO_TABLE = regex(r"no crontab|can't open .*: No such file", re.IGNORECASE)  # or BusyBox's
_MARKER = regex(r" # sprint:([\w-]+)\s*$")


class Crontab(Scheduler):
    name = "crontab"
    program = "crontab"

    def render(self, job: Job) -> str:
        # Crons disagree about backslashes, and no quoting gets a line break past any of them.
        if bad := next((word for word in job.words if set(word) & set("\\\r\n")), None):
            raise SchedulerError(
                f"cron cannot run a path with a backslash or line break: rename {bad!r}"
            )
        command = shlex.join(job.words).replace("%", r"\%") + f" # sprint:{job.id}"
        if (size := len(os.fsencode(command))) > _MAX_COMMAND:
            raise SchedulerError(
                f"the cron line would be {size} bytes and cron takes {_MAX_COMMAND}; "
                "move the repository or sprint itself to a shorter path"
            )
        return f"{_portable(job.expression)} {command}"

    def installed(self) -> list[Entry]:
        lines = _read().split("\n") if shutil.which("crontab") else []
        live = (line for line in lines if not line.lstrip().startswith("#"))
        return [Entry(_job_id(line), line, _words(line)) for line in live if _job_id(line)]

    def change(self, install: list[Job], remove: list[str]) -> None:
        lines = dict.fromkeys(remove, "") | {job.id: self.render(job) for job in install}
        folder = files.user_state() / "crontab"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # backups hold other jobs' secrets
        with FileLock(folder / "lock"):
            after = before = _read()
            for job_id, line in lines.items():
                after = _replace(after, job_id, line)
            if after == before:
                return
            backup = folder / f"backup-{time.time_ns()}"
            files.write_atomically(backup, os.fsencode(before))
            for old in sorted(folder.glob("backup-*"))[:-_BACKUPS]:
                old.unlink()
            ending, _, error = call("crontab", "-", stdin=os.fsencode(after))
        if not ending.ok:
            raise SchedulerFailed(
                f"`crontab` refused the change: {one_line(error)}; the old table is in {backup}"
            )

    def environment(self) -> dict[str, str]:
        return bare_environment("/usr/bin:/bin")

    def trouble(self) -> str:
        if any(running.info["name"] in _DAEMONS for running in psutil.process_iter(["name"])):
            return ""
        return (
            "no cron daemon is running, so nothing will fire; "
            "start it (`sudo service cron start`), or run `sprint serve`"
        )


def _portable(text: str) -> str:
    """BusyBox misreads weekday 7 and steps in the day or the month, so those become plain lists.

    A field that starts with `*` must stay so if the other day field is limited too, since a list
    would turn their AND into an OR.
    """
    parsed, words = expression.parse(text), text.split()
    for field in range(2, len(words)):
        is_unclear = "/" in words[field] or (field == 4 and "7" in words[field])
        must_stay = field != 3 and words[field].startswith("*") and words[6 - field] != "*"
        if is_unclear and not must_stay:
            words[field] = ",".join(map(str, parsed.fields[field]))
    return " ".join(words)


def _job_id(line: str) -> str:
    return found[1] if (found := _MARKER.search(line)) else ""


def _words(line: str) -> list[str]:
    with ignoring("someone has edited the line", ValueError):
        return shlex.split(_MARKER.sub("", line).replace(r"\%", "%"))[5:]
    return []


def _replace(table: str, job_id: str, line: str) -> str:
    # A last comment may lack its newline. Our line goes above it, so as not to become part of it.
    *lines, unterminated = table.split("\n")
    place = next((n for n, old in enumerate(lines) if _job_id(old) == job_id), len(lines))
    lines = [old for old in lines if _job_id(old) != job_id]
    lines[place:place] = [line] if line else []
    return "\n".join([*lines, unterminated])


def _read() -> str:
    ending, listing, error = call("crontab", "-l")
    if not ending.ok and not _NO_TABLE.search(error):
        raise SchedulerFailed(f"`crontab -l` {ending}: {one_line(error)}; the crontab is unchanged")
    if r"\r" in listing:
        # Debian lists a carriage return as these two characters. Its editor gets the true bytes.
        true_text = call("crontab", "-e", env={"VISUAL": "cat", "EDITOR": "cat"})[1]
        if true_text.replace("\r", r"\r") == listing:
            return true_text
    return listing
