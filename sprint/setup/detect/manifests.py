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

_NOT_THE_PROJECT = {
    *(*caches.PACKAGES, *caches.BUILDS, *caches.OUTPUTS, "env", "third_party"),
    *("docs", "doc", "example", "examples", "samples", "fixtures", "templates", "benchmarks"),
}
_MAX_FOLDERS = 5000


class Commands(NamedTuple):
    verify: str = ""
    setup: str = ""
    setup_folder: Path | None = None  # if that is a workspace above the package
    linters: tuple[str, ...] = ()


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


def has_make_target(folder: Path, name: str) -> bool:
    return bool(re.search(rf"^{name} *:(?!=)", text(folder / "Makefile"), re.MULTILINE))


def upwards(folder: Path, root: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if each.is_relative_to(root)]


def subfolders(folder: Path) -> list[Path]:
    found = sorted(folder.iterdir()) if folder.is_dir() else []
    return [each for each in found if _is_own(each.name) and each.is_dir()]


def file_names(folder: Path) -> Iterator[str]:
    """Of the project's own files at or below a folder."""
    for _, (_, below, names) in zip(range(_MAX_FOLDERS), os.walk(folder), strict=False):
        below[:] = filter(_is_own, below)
        yield from names


def _is_own(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_THE_PROJECT


def _parsed(file: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    with ignoring(f"{file.name} cannot be parsed", ValueError, RecursionError):
        if file.is_file() and isinstance(data := parse(text(file)), dict):
            return data
    return {}
