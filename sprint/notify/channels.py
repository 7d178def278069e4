"""The channels that deliver notifications: the desktop, a command and Apprise URLs."""

import html
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sprint.settings.schema import Notify
from sprint.system import process
from sprint.system.errors import MachineError, needing_extra
from sprint.system.text import digest, one_line

DESKTOP = "desktop"

_TIMEOUT = 20
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


class Note(NamedTuple):
    kind: str
    title: str
    text: str


Channel = Callable[[Note], None]  # raises SprintError or OSError


def configured(notify: Notify, checkout: Path) -> dict[str, Channel]:
    """The configured channels, each under a stable name that reveals no secret."""
    found: dict[str, Channel] = {}
    if notify.desktop and (shutil.which("osascript") or _has_linux_desktop()):
        found[DESKTOP] = _to_desktop
    if notify.command:
        found["notify.command"] = partial(_to_command, notify.command, checkout)
    for url in notify.urls:
        found[f"notify.urls ({digest(url)[:4]})"] = partial(_to_url, url)
    if notify.url_command:
        found["notify.url_command"] = partial(_to_fetched_url, notify.url_command, checkout)
    return found


def _session_bus() -> str:
    """The D-Bus session address. Cron does not set it, so fall back on the usual socket."""
    usual = Path(f"/run/user/{os.getuid()}/bus")
    return os.environ.get("DBUS_SESSION_BUS_ADDRESS") or f"unix:path={usual}" * usual.exists()


def _has_linux_desktop() -> bool:
    return bool(shutil.which("notify-send") and _session_bus())


def _to_desktop(note: Note) -> None:
    text = one_line(note.text, 300)
    if shutil.which("osascript"):
        _run(["osascript", "-e", _APPLESCRIPT, note.title, text], Path("/"))
    else:  # it reads markup and backslashes in the body
        body = html.escape(text, quote=False).replace("\\", "\\\\")
        argv = ["notify-send", "--app-name=sprint", "--", note.title, body]
        _run(argv, Path("/"), DBUS_SESSION_BUS_ADDRESS=_session_bus())


def _to_command(line: str, checkout: Path, note: Note) -> None:
    stdin = f"{note.text}\n".encode()
    _run(process.shell(line), checkout, stdin, SPRINT_KIND=note.kind, SPRINT_TITLE=note.title)


def _to_fetched_url(line: str, checkout: Path, note: Note) -> None:
    _to_url(_run(process.shell(line), checkout).strip(), note)


def _to_url(url: str, note: Note) -> None:
    with needing_extra("notify"):
        import apprise
    service = apprise.Apprise()
    if not service.add(url):
        raise MachineError("Apprise does not know that URL")
    if not service.notify(note.text, note.title, body_format="text", timeout=_TIMEOUT):
        raise MachineError("the service did not accept it")


def _run(argv: list[str], directory: Path, stdin: bytes = b"", **env: str) -> str:
    command = process.Command(argv, directory, {**os.environ, **env}, stdin)
    ending, output, error = process.capture(command, _TIMEOUT)
    if not ending.ok:
        raise MachineError(f"it {ending}{error and ': '}{one_line(error, 200)}")
    return output
