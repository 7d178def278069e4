"""Validate a watcher's definition, and describe its condition in words."""

import re
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from sprint.branch import add_items
from sprint.settings.loop_spec import MAX_TEXT
from sprint.store.job_records import WatchKind, WatchSpec
from sprint.system.clock import parse_time, seconds
from sprint.system.errors import SprintError
from sprint.system.files import expand_home
from sprint.system.patterns import regex
from sprint.system.text import one_line

_FIELDS: dict[WatchKind, tuple[str, ...]] = {
    "file_exists": ("path",),
    "file_mtime": ("path",),
    "shell": ("command",),
    "date_reached": ("date",),
    "url_changed": ("url",),
    "gmail_search": ("query", "imap", "password_command"),
}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SENDER = regex(r"(?<!not )(?:^|(?<=[\s({]))from[: ]\s*(?!me\b)\S", re.IGNORECASE)
_MAX_TITLE = 200


def normalised(spec: WatchSpec, now: datetime, directory: Path, *, force: bool) -> WatchSpec:
    """Validate the spec and make its path and date absolute, so that their meaning is fixed."""
    _require_fields(spec)
    for duration in (spec.cadence, spec.expires, spec.timeout):
        seconds(duration)
    if spec.url and (_scheme(spec.url) not in ("http", "https") or urlsplit(spec.url).password):
        raise SprintError("a URL to watch begins with http:// or https://, and holds no password")
    if spec.add_item:
        add_items.titles([spec.add_item])
    return replace(
        spec,
        title=one_line(spec.title),
        path=spec.path and str(directory / expand_home(spec.path)),
        date=spec.date and parse_time(spec.date, now).isoformat(),
        imap=spec.imap and _account(spec.imap),
        query=spec.query and _query(spec.query, force=force),
    )


def condition(spec: WatchSpec) -> str:
    return {
        "file_exists": f"{spec.path} exists",
        "file_mtime": f"{spec.path} changes",
        "shell": f"`{one_line(spec.command, 120)}` succeeds",
        "date_reached": spec.date and f"it is {datetime.fromisoformat(spec.date):%b %d %Y %H:%M}",
        "url_changed": f"{spec.url} changes",
        "gmail_search": f"new mail matches {spec.query}",
    }[spec.kind]


def _require_fields(spec: WatchSpec) -> None:
    if not 0 < len(one_line(spec.title)) <= _MAX_TITLE:
        raise SprintError(f"a watcher needs a title of 1 to {_MAX_TITLE} characters")
    for field in dict.fromkeys(field for fields in _FIELDS.values() for field in fields):
        if bool(getattr(spec, field)) != (field in _FIELDS[spec.kind]):
            verb = "takes no" if getattr(spec, field) else "needs"
            raise SprintError(f"a {spec.kind} watcher {verb} --{field.replace('_', '-')}")
    for field in spec.__struct_fields__:
        if len(text := getattr(spec, field)) > MAX_TEXT or "\0" in text:
            raise SprintError(f"the {field} must be text of at most {MAX_TEXT:,} characters")


def _scheme(url: str) -> str:
    try:
        address = urlsplit(url)
        return address.scheme if address.hostname and address.port != 0 else ""
    except ValueError:
        return ""


def _account(text: str) -> str:
    if "://" not in text and text.endswith(("@gmail.com", "@googlemail.com")):
        return f"imaps://{quote(text)}@imap.gmail.com"
    scheme = _scheme(text)
    if scheme not in ("imap", "imaps") or not urlsplit(text).username or urlsplit(text).password:
        raise SprintError("--imap is a Gmail address or imaps://USER@HOST[/MAILBOX], no password")
    if scheme == "imap" and urlsplit(text).hostname not in _LOOPBACK:
        raise SprintError("imap:// would send the password in the clear; use imaps://")
    return text


def _query(query: str, *, force: bool) -> str:
    if not (force or _SENDER.search(query)):
        raise SprintError(
            "the query names no sender, so mail that you send could set it off; add "
            "`from:ADDRESS` (Gmail) or `FROM ADDRESS` (other servers), or give --force"
        )
    return one_line(query)  # a line break would begin another IMAP command
