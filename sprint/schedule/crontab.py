"""The user's crontab. Our lines end in a marker, and all others stay byte for byte."""

import os
import pwd
import shlex
import shutil
import time
from pathlib import Path

import psutil
from filelock import FileLock

from sprint import files, process
from sprint.errors import MachineError, SprintError
from sprint.schedule.protocol import Job
from sprint.text import one_line

_MAX_COMMAND = 998  # bytes; Debian's cron refuses more
_BACKUPS = 20
_DAEMONS = ("cron", "crond", "cronie", "fcron")


class Crontab:
    def install(self, job: Job) -> None:
        self._edit(job.id, entry(job))

    def remove(self, job_id: str) -> bool:
        return bool(shutil.which("crontab")) and self._edit(job_id, None)

    def has(self, job_id: str) -> bool:
        lines = _read().split(b"\n") if shutil.which("crontab") else []
        return any(_is_ours(line, job_id) and not line.lstrip().startswith(b"#") for line in lines)

    def programs(self) -> list[str]:
        return ["crontab"]

    def environment(self) -> dict[str, str]:
        user = pwd.getpwuid(os.getuid()).pw_name
        home = str(Path.home())
        return {"HOME": home, "LOGNAME": user, "SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}

    def trouble(self) -> str:
        if any(running.info["name"] in _DAEMONS for running in psutil.process_iter(["name"])):
            return ""
        return (
            "no cron daemon is running, so nothing will fire; "
            "start it (`sudo service cron start`), or use `sprint run`"
        )

    def _edit(self, job_id: str, line: bytes | None) -> bool:
        folder = files.user_state() / "crontab"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # backups hold other jobs' secrets
        with FileLock(folder / "lock"):
            before = _read()
            after = _replace(before, job_id, line)
            if after == before:
                return False
            files.write_atomically(backup := folder / f"backup-{time.time_ns()}", before)
            for old in sorted(folder.glob("backup-*"))[:-_BACKUPS]:
                old.unlink()
            ending, _, error = _crontab("-", stdin=after)
            if not ending.ok:
                raise MachineError(
                    f"`crontab` refused the change: {one_line(error)}; the old table is in {backup}"
                )
            return True


def entry(job: Job) -> bytes:
    words = ["/usr/bin/env", *(f"{name}={value}" for name, value in job.env.items()), *job.argv]
    # Crons disagree about backslashes, and no quoting gets a line break past any of them.
    if bad := next((word for word in words if set(word) & set("\\\r\n")), None):
        raise SprintError(f"cron cannot run a path with a backslash or line break: rename {bad!r}")
    command = os.fsencode(shlex.join(words).replace("%", r"\%")) + _marker(job.id)
    if len(command) > _MAX_COMMAND:
        raise SprintError(
            f"the cron line would be {len(command)} bytes and cron takes {_MAX_COMMAND}; "
            "move the repository or sprint itself to a shorter path"
        )
    return job.expression.encode() + b" " + command


def _marker(job_id: str) -> bytes:
    return f" # sprint:{job_id}".encode()


def _is_ours(line: bytes, job_id: str) -> bool:
    return line.rstrip().endswith(_marker(job_id))


def _replace(table: bytes, job_id: str, line: bytes | None) -> bytes:
    # A last comment may lack its newline. Our line goes above it, so as not to become part of it.
    *lines, unterminated = table.split(b"\n")
    place = next((n for n, old in enumerate(lines) if _is_ours(old, job_id)), len(lines))
    lines = [old for old in lines if not _is_ours(old, job_id)]
    lines[place:place] = [line] if line else []
    return b"\n".join([*lines, unterminated])


def _read() -> bytes:
    ending, listing, error = _crontab("-l")
    if not ending.ok and "no crontab" not in error.lower():
        raise MachineError(f"`crontab -l` {ending}: {one_line(error)}; the crontab is unchanged")
    if r"\r" in listing:
        # Debian lists a carriage return as these two characters. Its editor gets the true bytes.
        true_text = _crontab("-e", env={"VISUAL": "cat", "EDITOR": "cat"})[1]
        if true_text.replace("\r", r"\r") == listing:
            return os.fsencode(true_text)
    return os.fsencode(listing)


def _crontab(
    argument: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> tuple[process.Exit, str, str]:
    program = shutil.which("crontab")
    if not program:
        raise SprintError("`crontab` is not on PATH; install cron, or use `sprint run`")
    environment = {**os.environ, "LC_ALL": "C", **(env or {})}
    return process.capture(process.Command([program, argument], Path("/"), environment, stdin), 60)
