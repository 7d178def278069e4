"""The entries of `sandbox.network`: a host or a pattern for hosts, with or without a port."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import urlsplit

FIRST_UNPRIVILEGED_PORT = 1024  # nothing in the sandbox can listen on a lower one

_WEB_PORTS = (80, 443)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ALLOWED_CHARACTERS = set("abcdefghijklmnopqrstuvwxyz0123456789.-_*:")


class Host(NamedTuple):
    name: str
    port: int | None = None  # without one, those of the web

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port in (None, *_WEB_PORTS) else f"{name}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return self.name in _LOOPBACK


def parse(entry: str) -> Host:
    """Raises `ValueError` for anything but `HOST` or `HOST:PORT`."""
    parts = urlsplit(f"//{entry}")
    name = (parts.hostname or "").rstrip(".")
    if parts.netloc != entry or "@" in entry or not name or set(name) - _ALLOWED_CHARACTERS:
        raise ValueError(entry)
    return Host(name, parts.port)


def of_url(url: str) -> Host:
    """Raises `ValueError` if it names no host."""
    parts = urlsplit(url)
    name, port = parse(parts.netloc.rpartition("@")[2])
    return Host(name, port or (80 if parts.scheme == "http" else 443))


def allow(listed: Iterable[Host], wanted: Host) -> bool:
    return any(fnmatchcase(wanted.name, x.name) and _has_port(x, wanted) for x in listed)


def name_exactly(listed: Iterable[Host], wanted: Host) -> bool:
    """As `allow`, but no pattern counts."""
    return allow((each for each in listed if "*" not in each.name), wanted)


def _has_port(entry: Host, wanted: Host) -> bool:
    if entry == Host("*"):
        return True
    return wanted.port in ((entry.port,) if entry.port else _WEB_PORTS)
