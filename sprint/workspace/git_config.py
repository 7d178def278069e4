"""The user's git settings: which of them a workspace inherits, and which the runner overrides."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from sprint.system.git import Git, pairs
from sprint.system.patterns import regex

SIGNING = "commit.gpgsign"
# Each describes how one repository is stored, and would be wrong for another.
_NOT_INHERITED = regex(
    r"(?:include|includeif|extensions|index|maintenance)\.|lfs\.storage$|core\."
    r"(?:repositoryformatversion|bare|worktree|sparsecheckout\w*|splitindex|fsmonitor|ignorestat)$"
)
# Git adds up the values of these, and reads those of the user's own files anyway.
_LISTS = regex(r"(?:remote|credential|http|safe)\.")
_CREDENTIALS = regex(r"credential\.|http\..*(?:extraheader|cookiefile)$|url\..*://[^/]*@")
_FOR_RUNNER = {
    "core.bare": "false",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "core.ignoreStat": "false",
    "index.sparse": "false",
    "submodule.recurse": "false",
}


class Setting(NamedTuple):
    scope: str
    name: str
    value: str


def read(git: Git) -> list[Setting]:
    """Every setting in force, with conditional includes decided for the user's checkout."""
    entries = []
    for scope, text in pairs(git.fields("config", "--list", "--show-scope", "-z")):
        name, has_value, value = text.partition("\n")
        entries.append(Setting(scope, name, value if has_value else "true"))
    return [entry for entry in entries if entry.scope != "command" or entry.name == SIGNING]


def value_of(entries: list[Setting], name: str) -> str:
    return next((entry.value for entry in reversed(entries) if entry.name == name), "")


def inherited(entries: list[Setting], checkout: Path, *, sandboxed: bool) -> bytes:
    """The text of a config file for a workspace. A sandboxed one gets no credentials."""
    lines = []
    for scope, name, value in entries:
        is_own = scope in ("local", "worktree")
        if _NOT_INHERITED.match(name) or (_LISTS.match(name) and not is_own):
            continue
        if re.fullmatch(r"remote\..*\.(?:push)?url", name) and not re.match(r"[^/]*:|~", value):
            value = os.path.normpath(checkout / value)
        if not sandboxed:
            lines.append(_line(name, value))
        elif not _CREDENTIALS.match(name):
            lines.append(_line(name, re.sub(r"^(https?://)[^/]*@", r"\1", value)))
    return os.fsencode("".join(lines))


def for_runner(entries: list[Setting], checkout: Path) -> dict[str, str]:
    """Variables that override settings in the runner's view.

    A filter or a merge driver among the entries could name a script in the workspace. So filters
    run in the user's checkout, and drivers give way to git's own merge.
    """
    overrides = dict(_FOR_RUNNER)
    leave = f"cd {shlex.quote(str(checkout))} || exit; unset GIT_WORK_TREE GIT_INDEX_FILE;"
    for _, name, value in entries:
        if re.fullmatch(r"filter\..*\.(?:clean|smudge|process)", name):
            start = leave if name.endswith("process") else leave.replace("%", "%%")
            overrides[name] = value and f"{start} {value}"
        elif re.fullmatch(r"merge\..*\.driver", name) and value != "true":
            overrides[name] = "git merge-file %A %O %B"
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(overrides))}
    for number, (name, value) in enumerate(overrides.items(), first):
        env |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def _line(name: str, value: str) -> str:
    section, _, rest = name.partition(".")
    subsection, has_subsection, key = rest.rpartition(".")
    heading = f"{section} {_quoted(subsection)}" if has_subsection else section
    return f"[{heading}]\n\t{key} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
