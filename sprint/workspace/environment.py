"""The environment of a firing's commands, in which the checkout's code cannot be imported."""

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from sprint import agents

# Where things are, never how to log in to them.
_CARRIED = (
    "PATH",
    "LANG",
    "LC_ALL",
    "USER",
    "TZ",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "GIT_CONFIG_GLOBAL",
    *(folder.variable for agent in agents.CLIS.values() for folder in agent.state_folders),
    "JAVA_HOME",
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "TMUX_TMPDIR",
)


def carried(inherited: Mapping[str, str], checkout: Path) -> dict[str, str]:
    """The part of a shell's environment that scheduled firings get."""
    env = {name: inherited[name] for name in _CARRIED if name in inherited}
    folders = without_own_venv(env.get("PATH", os.defpath), checkout)
    absolute = (str(Path(folder)) for folder in folders if folder.startswith("/"))
    return env | {"PATH": os.pathsep.join(dict.fromkeys(absolute))}


def for_workspace(inherited: Mapping[str, str], checkout: Path, workspace: Path) -> dict[str, str]:
    """Otherwise an editable install would have `verify` pass or fail on the wrong files."""
    env = {**inherited, "GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true"}
    env["GIT_CEILING_DIRECTORIES"] = str(workspace.parent)  # the home folder may be a repository
    folders = without_own_venv(env.get("PATH", os.defpath), checkout)
    env["PATH"] = os.pathsep.join([str(workspace / ".venv" / "bin"), *folders])
    if _inside(env.get("VIRTUAL_ENV", ""), checkout):
        del env["VIRTUAL_ENV"]
    imports = [*filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    imports += _editable_roots(tuple(folders), checkout)
    if imports:
        env["PYTHONPATH"] = os.pathsep.join(_moved(path, checkout, workspace) for path in imports)
    return env


def without_own_venv(path: str, checkout: Path) -> list[str]:
    return [
        folder
        for folder in path.split(os.pathsep)
        if not (Path(folder).parent.joinpath("pyvenv.cfg").exists() and _inside(folder, checkout))
    ]


@lru_cache(maxsize=4)
def _editable_roots(folders: Iterable[str], checkout: Path) -> list[str]:
    """Where Pythons that live elsewhere (conda, poetry, pyenv) point into the checkout."""
    roots = []
    for site in (s for f in folders for s in Path(f).parent.glob("lib/python*/site-packages")):
        for file in site.glob("*.pth"):
            roots += [line for line in _text(file).splitlines() if _inside(line, checkout)]
        for finder in site.glob("__editable__*_finder.py"):
            roots += [str(checkout)] if f"'{checkout}/" in _text(finder) else []
    return list(dict.fromkeys(roots))


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if os.access(file, os.R_OK) else ""


def _inside(path: str, checkout: Path) -> bool:
    return path.startswith("/") and Path(path).resolve().is_relative_to(checkout)


def _moved(path: str, checkout: Path, workspace: Path) -> str:
    if not _inside(path, checkout):
        return path
    return str(workspace / Path(path).resolve().relative_to(checkout))
