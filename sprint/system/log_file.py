"""A log file with a cap on its size, and no secrets in it."""

from pathlib import Path

from sprint.system.secrets import Secrets
from sprint.system.text import printable

MAX_HEAD = 9_000_000
MAX_TAIL = 1_000_000


class Log:
    """Keeps the start as it comes, and past the cap only the end."""

    def __init__(self, path: Path, secrets: Secrets) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file = path.open("ab", buffering=0)
        self._secrets = secrets
        self._room = max(MAX_HEAD - self._file.tell(), 0)
        self._tail_size = MAX_TAIL if self._room else MAX_TAIL // 100
        self._overflow = 0
        self._tail = bytearray()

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
        self._tail += data
        del self._tail[: -self._tail_size]

    def tail(self, size: int = 8000) -> str:
        return printable(self._tail[-size:].decode(errors="replace")).strip()
