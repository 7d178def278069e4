"""A log file with a cap on its size, and no secrets in it."""

import hashlib
import re
from pathlib import Path

from sprint.system.patterns import regex
from sprint.system.secrets import Secrets
from sprint.system.text import printable

MAX_HEAD = 9_000_000
MAX_TAIL = 1_000_000
_START, _FIRST_ERROR, _END = 1500, 3000, 5000  # bytes in an excerpt
_ERROR = regex(
    rb"\b(?:FAIL(?:ED|URES?)?|ERRORS?|\w*Error|\w*Exception|Traceback|panic(?:ked)?)\b"
    rb"|\berror(?:[:\[]| TS\d)|^not ok|" + "✕|✗|✖".encode(),
    re.MULTILINE,
)


class Log:
    """Keeps the start as it comes, and past the cap only the end."""

    def __init__(self, path: Path, secrets: Secrets) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file = path.open("ab", buffering=0)
        self._path, self._offset = path, self._file.tell()
        self._secrets = secrets
        self._room = max(MAX_HEAD - self._file.tell(), 0)
        self._tail_size = MAX_TAIL if self._room else MAX_TAIL // 100
        self._overflow = 0
        self._tail = bytearray()
        self._checksum = hashlib.sha256()

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            if self._overflow > len(self._tail):
                self._file.write(
                    f"\n[{self._overflow - len(self._tail):,} bytes left out]\n".encode()
                )
            if self._overflow:
                self._file.write(self._tail[-self._overflow :])

    def write(self, data: bytes) -> None:
        data = self._secrets.mask_bytes(data)
        if kept := data[: self._room]:
            self._file.write(kept)
        self._room -= len(kept)
        self._overflow += len(data) - len(kept)
        self._checksum.update(data)
        self._tail += data
        del self._tail[: -self._tail_size]

    def tail(self, size: int = 8000) -> str:
        return _text(bytes(self._tail[-size:]))

    def ends(self) -> str:
        """The start and the end of what was written, with a checksum. Call it when closed."""
        if len(data := self._written()) <= _START + _FIRST_ERROR + _END:
            return _text(data)
        gap = f"[more is in the log; checksum {self._checksum.hexdigest()[:12]}]"
        return f"{_text(data[: _START + _FIRST_ERROR])}\n{gap}\n{_text(data[-_END:])}"

    def excerpt(self) -> str:
        """The start, the first error and the end of what was written. Call it when closed."""
        data = self._written()
        if len(data) <= _START + _FIRST_ERROR + _END:
            return _text(data)
        parts = [data[: _START + _FIRST_ERROR], data[-_END:]]
        if (error := _ERROR.search(data, 0, len(data) - _END)) and error.start() > _START:
            line = max(data.rfind(b"\n", 0, error.start()) + 1, error.start() - 200, _START)
            parts[:1] = data[:_START], data[line : min(line + _FIRST_ERROR, len(data) - _END)]
        return "\n[…]\n".join(map(_text, parts))

    def _written(self) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            return file.read()


def first_error(text: str) -> str:
    """The first line that names a failed test or an error, if there is one."""
    lines = (line for line in text.splitlines() if not line.startswith("=="))  # not a heading
    found = next((line for line in lines if _ERROR.search(line.encode())), "")
    return found.strip("_ ") if found.startswith("___") else found  # as pytest frames a title


def _text(data: bytes) -> str:
    return printable(data.decode(errors="replace")).strip()
