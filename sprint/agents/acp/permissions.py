"""Answering an ACP agent's request for permission, as the built-in CLIs apply the allow list."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from sprint.agents.protocol import simple_commands
from sprint.system.patterns import regex

_ON_FILES = ("read", "search", "edit", "delete", "move")
_RUNS_MORE = regex(r"\$\(|`|[<>]\(")
_GEMINIS_REMARKS = regex(r" \[(?:current working directory|in) .*", re.DOTALL)


class Call(Struct):
    """All that the agent has said about one tool call."""

    kind: str = ""
    title: str = ""
    name: str = ""
    arguments: object = None
    paths: Sequence[str] = []

    @property
    def command(self) -> str:
        given = self.arguments.get("command") if isinstance(self.arguments, dict) else None
        if isinstance(given, list):
            is_shell = len(given) == 3 and given[1] in ("-c", "-lc")
            return str(given[2]) if is_shell else shlex.join(map(str, given))
        return given if isinstance(given, str) else _GEMINIS_REMARKS.sub("", self.title)

    def __str__(self) -> str:
        return self.command if self.kind == "execute" else self.title


def is_allowed(call: Call, allow: Sequence[str] | None, folder: Path) -> bool:
    if allow is None or call.kind == "think":
        return True
    if call.kind == "execute":
        parts = simple_commands(call.command)
        is_plain = parts and not _RUNS_MORE.search(call.command)
        return bool(is_plain) and all(_is_listed(part, allow) for part in parts)
    if call.kind in _ON_FILES and call.paths:
        return all(Path(os.path.realpath(folder / p)).is_relative_to(folder) for p in call.paths)
    names = filter(None, (call.name, call.title, "WebFetch" * (call.kind == "fetch")))
    return any(name == x or name.startswith(f"{x}__") for name in names for x in allow)


def _is_listed(command: str, allow: Sequence[str]) -> bool:
    return any(command == entry or command.startswith(f"{entry} ") for entry in allow)
