"""Reading manifests. One that is missing or broken reads as empty, which finds no command."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sprint.system import caches, loose_json
from sprint.system.debug import ignoring
from sprint.system.gitignore import matching

GROUPING_FOLDERS = ("packages", "libs", "apps", "services")
_NOT_THE_PROJECT = {
    *(*caches.PACKAGES, *caches.BUILDS, *caches.OUTPUTS, "env", "third_party"),
    *("docs", "doc", "example", "examples", "samples", "fixtures", "templates", "benchmarks"),
}
_MAX_FOLDERS = 5000
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


class Commands(NamedTuple):
    verify: str = ""
    setup: str = ""
    setup_folder: Path | None = None  # if that is a workspace above the package
    linters: tuple[str, ...] = ()
    build: str = ""  # to run before the tests, or in their place
    build_folder: Path | None = None
    prefix: str = ""  # the words that start a program in the environment that `setup` makes
    is_guess: bool = False  # no file says how to install or run the tests


Found = tuple[Path, Commands]  # with the package's folder


def text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def toml(file: Path) -> dict[str, Any]:
    return _parsed(file, tomllib.loads)


def json_object(file: Path) -> dict[str, Any]:
    """Deno and .NET allow comments in theirs."""
    return _parsed(file, lambda source: json.loads(loose_json.from_jsonc(source)))


def table(data: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        data = found if isinstance(found := data.get(key), dict) else {}
    return data


def scripts_of(folder: Path) -> dict[str, str]:
    scripts = table(json_object(folder / "package.json"), "scripts")
    return {name: line.strip() for name, line in scripts.items() if isinstance(line, str)}


def make_rule(folder: Path, target: str) -> str:
    """Return the target's lines in the Makefile, with their recipes. Empty if it has none."""
    source = next(filter(None, (text(folder / name) for name in _MAKEFILES)), "")
    source = re.sub(r"\\\n\s*", " ", source)
    first_line = rf"^(?:[\w.-]+ +)*{re.escape(target)}(?: +[\w.-]+)* *::?(?![:=]).*"
    between = r"(?:\n(?:(?:#|if|else|endif).*)?)*"  # comments, conditions and empty lines
    return "\n".join(re.findall(rf"{first_line}(?:{between}\n\t.*)*", source, re.MULTILINE))


def is_ignored(path: Path, root: Path) -> bool:
    """Whether a `.gitignore` above it names it, as a file or as a folder."""
    for folder in upwards(path.parent, root):
        name = path.relative_to(folder).as_posix()
        with ignoring("git skips a malformed pattern", ValueError, re.error):
            if matching(text(folder / ".gitignore").splitlines(), [name, f"{name}/any"]):
                return True
    return False


def upwards(folder: Path, root: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if each.is_relative_to(root)]


def subfolders(folder: Path) -> list[Path]:
    found = sorted(folder.iterdir()) if folder.is_dir() else []
    return [each for each in found if _is_own(each.name) and each.is_dir()]


def own_files(folder: Path, skips: Callable[[Path], bool] = lambda _: False) -> Iterator[Path]:
    """Yield the project's own files at or below a folder, apart from the folders that it skips."""
    for _, (at, below, names) in zip(range(_MAX_FOLDERS), os.walk(folder), strict=False):
        below[:] = (name for name in below if _is_own(name) and not skips(Path(at, name)))
        yield from (Path(at, name) for name in names)


def _is_own(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_THE_PROJECT


def _parsed(file: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    with ignoring(f"{file.name} cannot be parsed", ValueError, RecursionError):
        if file.is_file() and isinstance(data := parse(text(file)), dict):
            return data
    return {}
