"""Checking a watcher's condition, and then firing the watcher or letting it expire."""

import json
import os
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from sprint.backlog.model import ItemState
from sprint.branch import add_items
from sprint.branch.view import read_view
from sprint.loops import registry
from sprint.planning import actions, parking
from sprint.settings.loop_spec import LoopSpec
from sprint.settings.message_kinds import MessageKind
from sprint.store.job_records import Loop, Watcher
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system import process
from sprint.system.clock import format_time, is_in_future, seconds
from sprint.system.errors import SprintError
from sprint.system.locks import FileLock
from sprint.system.patterns import regex
from sprint.system.secrets import Secrets
from sprint.system.text import head, one_line, printable

_SLACK = 0.1  # the share of a cadence by which a check may be early, since sweeps start unevenly
_ABSENT = "absent"
_CANNOT_RUN = (126, 127)
# What an interpreter or a shell says when a part of a command cannot start. Any exit may follow.
_DID_NOT_START = regex(
    r"No module named|Cannot find (?:module|package)|Missing script|\(LoadError\)"
    r"|^(?:Syntax|Indentation|Import)Error\b|Unable to access jarfile|load main class"
    r"|: can't open file |failed to run command|command not found"
    r"|^\S*(?:sh|env): .*: (?:not found|Permission denied|No such file or directory)$"
)
_MAX_DETAIL = 2000


class CheckError(Exception):
    """The condition could not be evaluated, which is not the same as being false."""


class Reading(NamedTuple):
    is_true: bool
    detail: str = ""  # untrusted text
    baseline: str = ""  # what a later reading is compared with


def process_watcher(sprint: StoredSprint, watcher_id: str, *, ignore_cadence: bool) -> Loop | None:
    """Check the watcher if it is due. If it fires and has a prompt, return the new one-shot."""
    if not (lock := FileLock(sprint.repo.directory / "locks" / f"watcher-{watcher_id}")).take():
        return None  # another sweep is checking it
    with lock:
        watcher, loop = sprint.repo.state.watcher(watcher_id), None
        if watcher and not watcher.fired and (ignore_cadence or _is_due(sprint.repo, watcher)):
            loop = _check(sprint, watcher)
        if (watcher := sprint.repo.state.watcher(watcher_id)) and watcher.fired:
            try:
                _change_backlog(sprint, watcher)
            except SprintError as error:
                _record_backlog_error(sprint.repo, watcher, str(error))
    return loop


def _is_due(repo: Repository, watcher: Watcher) -> bool:
    if not watcher.checked or watcher.spec.date or watcher.expires <= repo.clock():
        return True
    if is_in_future(watcher.checked, repo.clock()):
        return True
    cadence = seconds(watcher.spec.cadence)
    wait = timedelta(seconds=cadence - min(cadence * _SLACK, 60))
    return repo.clock() >= watcher.checked + wait


def _check(sprint: StoredSprint, watcher: Watcher) -> Loop | None:
    """Check the condition. One transaction stores the effects, so a kill loses or repeats none."""
    watcher.checked, reading, error = sprint.clock(), Reading(False), ""
    try:
        reading = read_condition(sprint.repo, watcher)
    except CheckError as failure:
        error = str(failure)
    with sprint.repo.lock(), sprint.state.transaction():
        if not sprint.repo.state.watcher(watcher.id):
            return None  # deleted meanwhile
        if reading.is_true:
            return _fire(sprint, watcher, reading.detail)
        if error and not watcher.error:
            text = f"{watcher.spec.title} cannot be checked: {error}; it will be tried again"
            sprint.repo.announce(MessageKind.WATCHER_ERROR, text)
        watcher.error, watcher.baseline = error, reading.baseline or watcher.baseline
        sprint.repo.state.save_watcher(watcher)
        if watcher.expires <= watcher.checked:
            _expire(sprint, watcher)
    return None


def _expire(sprint: StoredSprint, watcher: Watcher) -> None:
    title = watcher.spec.title
    sprint.repo.announce(MessageKind.WATCHER_EXPIRED, f"{title} has expired without firing")
    sprint.repo.state.delete_watcher(watcher.id)
    if watcher.item:
        note = f"It waited for {title!r}, which did not happen in time."
        parking.park(sprint, watcher.item.id, watcher.spec.item, note)


def _fire(sprint: StoredSprint, watcher: Watcher, detail: str) -> Loop | None:
    spec, loop, now = watcher.spec, None, sprint.clock()
    text = f"{spec.title}: {spec.escalate or one_line(detail, 300) or 'it has happened'}"
    if spec.prompt:
        try:
            task = LoopSpec(at=now.isoformat(), prompt=spec.prompt)
            data = f"The watcher {spec.title!r} fired.\n{detail}"
            loop = registry.create(sprint, task, "watcher", data, watcher.deadline)[0]
        except SprintError as refusal:
            text += f" (its prompt could not be run: {refusal})"
    if spec.item or spec.add_item:
        sprint.state.progress.extend_schedule(now)
        if not sprint.state.progress.get().schedule:
            text += " (the backlog has work for `sprint run` or `sprint start`)"
    sprint.repo.announce(MessageKind.WATCHER, text)
    watcher.fired, watcher.error = True, ""
    sprint.repo.state.save_watcher(watcher)
    return loop


def _record_backlog_error(repo: Repository, watcher: Watcher, error: str) -> None:
    with repo.lock(), repo.state.transaction():
        if not watcher.error:
            text = f"{watcher.spec.title} has fired, but cannot change the backlog yet: {error}"
            repo.announce(MessageKind.WATCHER_ERROR, text)
        watcher.error = error
        repo.state.save_watcher(watcher)
        if watcher.expires <= repo.clock():
            repo.state.delete_watcher(watcher.id)


def _change_backlog(sprint: StoredSprint, watcher: Watcher) -> None:
    """Reopen or add the watcher's items.

    This is safe to repeat after a kill. If the backlog cannot be edited, later sweeps try again.
    """
    with sprint.repo.lock():
        item = watcher.item and read_view(sprint).backlog.find(watcher.item)
        if item and item.state == ItemState.PARKED:
            actions.retry(sprint, item.key.id, f"What it waited for is here: {watcher.spec.title}")
        if text := watcher.spec.add_item:
            equal_items = add_items.count_equal_items(sprint, text)
            if watcher.equal_items is None:
                watcher.equal_items = equal_items
                sprint.repo.state.save_watcher(watcher)
            if equal_items <= watcher.equal_items:
                add_items.add(sprint, [text])
        sprint.repo.state.delete_watcher(watcher.id)


def read_condition(repo: Repository, watcher: Watcher) -> Reading:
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
    if ending.status in (0, 1) and cause:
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
