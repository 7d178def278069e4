"""Knowing which values are secret, and keeping them out of what is stored."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from sprint.system.patterns import regex

MASK = "[secret]"
FORGE_TOKEN = "SPRINT_FORGE_TOKEN"  # the variable for sprint's own git and gh, and no agent

_SECRET_NAME = regex(r"(?:^|_)(?:API)?(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)S?(?:_|$)")
_DOTENV_LINE = regex(r"^(?:export )?(\w+)[ \t]*=[ \t]*[\"']?([^\s\"']+)", re.MULTILINE)
_SHORTEST_GUESS = 12  # below this, `POSTGRES_PASSWORD=postgres` would mask an ordinary word
_SHORTEST = 4
_MAX_LINE = 100_000

_ever_added: dict[bytes, str] = {}  # by any firing of this process


def scrubbed(text: str) -> str:
    """The text without logins in URLs, and without any secret that this process knows of."""
    secrets = Secrets(_ever_added.copy())
    secrets.guess(os.environ)
    return secrets.mask(re.sub(r"://[^/\s]*@", "://", text))


class Secrets:
    def __init__(self, names: dict[bytes, str]) -> None:
        self.names = names  # the variable's name, by its value

    @classmethod
    def guessed_from(cls, variables: Mapping[str, str]) -> "Secrets":
        secrets = cls({})
        secrets.guess(variables)
        return secrets

    def guess(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            is_path = value.startswith(("/", "~", "./"))
            if _SECRET_NAME.search(name.upper()) and len(value) >= _SHORTEST_GUESS and not is_path:
                self.add(name, value)

    def guess_from_file(self, file: Path) -> None:
        """From lines as in a `.env`."""
        if not file.is_file():
            return
        with file.open("rb") as stream:
            while (lines := stream.read(_MAX_LINE) + stream.readline(_MAX_LINE)) and 0 not in lines:
                self.guess(dict(_DOTENV_LINE.findall(os.fsdecode(lines))))

    def add(self, name: str, value: str) -> None:
        lines = value.encode(errors="surrogateescape").splitlines()
        shortest = _SHORTEST if len(lines) == 1 else _SHORTEST_GUESS  # output is masked by line
        found = {line.strip(): name for line in lines if len(line.strip()) >= shortest}
        self.names = self.names | found  # a new one, since another thread may be masking
        _ever_added.update(self.names)

    def mask_bytes(self, data: bytes) -> bytes:
        """The longest go first, since one secret may contain another."""
        for value in sorted(self.names, key=len, reverse=True):
            data = data.replace(value, MASK.encode())
        return data

    def mask(self, text: str) -> str:
        return self.mask_bytes(text.encode(errors="replace")).decode(errors="replace")
