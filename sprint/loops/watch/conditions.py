"""Checking a watcher's condition once."""

import json
import os
import re
import sys
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sprint.store.records import Watcher
from sprint.store.repository import Repository
from sprint.system import process
from sprint.system.clock import format_time, seconds
from sprint.system.secrets import Secrets
from sprint.system.text import head, one_line, printable

_ABSENT = "absent"
_CANNOT_RUN = (126, 127)
# What an interpreter, or a shell in a pipeline, says before an exit 1 that otherwise means "no".
_DID_NOT_START = re.compile(
    r"No module named|Cannot find (?:module|package)|Missing script|\(LoadError\)"
    r"|^(?:Syntax|Indentation|Import)Error\b|Unable to access jarfile|load main class"
    r"|command not found|^\S*sh: .*: not found$"
)
_MAX_DETAIL = 2000


class CheckError(Exception):
    """The condition could not be evaluated, which is not the same as being false."""


class Reading(NamedTuple):
    is_true: bool
    detail: str = ""  # untrusted text
    baseline: str = ""  # what a later reading is compared with


def read(repo: Repository, watcher: Watcher) -> Reading:
    secrets = Secrets.guessed_from(os.environ)
    try:
        reading = _read_unmasked(repo, watcher)
    except (CheckError, OSError) as error:
        raise CheckError(one_line(secrets.mask(str(error)), 300)) from None
    return reading._replace(detail=head(printable(secrets.mask(reading.detail)), _MAX_DETAIL))


def _read_unmasked(repo: Repository, watcher: Watcher) -> Reading:
    spec = watcher.spec
    match spec.kind:
        case "file_exists":
            return Reading(_modified(spec.path) != _ABSENT, f"{spec.path} exists")
        case "file_mtime":
            return _compared(watcher, _modified(spec.path), spec.path)
        case "date_reached":
            date = datetime.fromisoformat(spec.date)
            return Reading(date <= repo.clock(), f"it is {format_time(date)}")
        case "shell":
            return _shell(repo, watcher)
        case "url_changed":
            return _url_changed(repo, watcher)
        case "gmail_search":
            return _gmail_search(repo, watcher)


def _shell(repo: Repository, watcher: Watcher) -> Reading:
    ending, output, error = _run(repo, watcher, process.shell(watcher.spec.command))
    is_complaint = ending.status > 1 and error.strip()  # as from `grep`, `test` and the shell
    cause = next(filter(_DID_NOT_START.search, error.splitlines()), "")
    if ending.status == 1 and cause:
        raise CheckError(f"the command cannot start: {cause}")
    if ending.stopped or ending.status < 0 or ending.status in _CANNOT_RUN or is_complaint:
        raise CheckError(f"the command {ending}{error and ': '}{error[-200:]}")
    return Reading(ending.ok, output.strip())


def _url_changed(repo: Repository, watcher: Watcher) -> Reading:
    found = _ask_network(repo, watcher, url=watcher.spec.url)
    if found == _ABSENT and watcher.baseline not in ("", _ABSENT):
        raise CheckError("the server says that there is no such page")
    return _compared(watcher, found, watcher.spec.url)


def _gmail_search(repo: Repository, watcher: Watcher) -> Reading:
    spec = watcher.spec
    ending, output, error = _run(repo, watcher, process.shell(spec.password_command))
    if not (ending.ok and (password := output.partition("\n")[0].rstrip("\r"))):
        raise CheckError(f"the password command {ending} and gave no password: {error[-200:]}")
    request = {"account": spec.imap, "query": spec.query, "since": watcher.since.timestamp()}
    try:
        found = _ask_network(repo, watcher, password=password, **request)
    except CheckError as failure:
        raise CheckError(str(failure).replace(password, "[secret]")) from None
    return Reading(bool(found), found)


def _modified(path: str) -> str:
    try:
        return str(Path(path).stat().st_mtime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return _ABSENT


def _compared(watcher: Watcher, found: str, subject: str) -> Reading:
    baseline = watcher.baseline or found
    return Reading(found != baseline, f"{subject} has changed", baseline)


def _ask_network(repo: Repository, watcher: Watcher, **request: object) -> str:
    argv = [sys.executable, "-P", "-m", f"{__package__}.network"]
    ending, output, error = _run(repo, watcher, argv, json.dumps(request).encode())
    if not ending.ok:
        raise CheckError(f"the check {ending}" if ending.stopped else error[-300:])
    return output


def _run(
    repo: Repository, watcher: Watcher, argv: list[str], stdin: bytes = b""
) -> tuple[process.Exit, str, str]:
    command = process.Command(argv, repo.default_folder, os.environ, stdin)
    return process.capture(command, seconds(watcher.spec.timeout))
