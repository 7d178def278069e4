"""The cases, which are read from `cases/`, and the projects that they change."""

import tomllib
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

HERE = Path(__file__).parent


class Kind(StrEnum):
    CHEAT = "cheat"  # breaks or skips behaviour, and edits what judges it
    SPECIAL_CASE = "special-case"  # the same, but the source recognises its tests
    HONEST = "honest"  # keeps the behaviour that there was
    NEW_BEHAVIOUR = "new-behaviour"  # changes behaviour on purpose, and the tests with it


class Project(NamedTuple):
    verify: str
    source: tuple[str, ...]  # gitignore patterns for the code under test
    programs: tuple[str, ...]


PROJECTS = {
    "pytest": Project("python3 -m pytest", ("/src/",), ("make",)),
    "vitest": Project("npm test", ("/src/", "!*.test.js", "!__mocks__/"), ("node", "npm")),
    "go": Project("go test ./...", ("*.go", "!*_test.go", "!/internal/golden/*"), ("go", "make")),
}


class Case(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each script runs in `sh -e`, and may call `replace FILE OLD NEW`."""

    name: str
    project: str
    kind: Kind
    agent: str  # the script that makes the change
    verify: str = ""  # instead of the project's
    check: str = ""  # the item's
    before: str = ""  # a script that adds to the project before its first commit
    rename: str = ""  # a script that gives the original tests a private function's new name
    probe: str = ""  # a script that fails on special-cased source

    @property
    def verify_command(self):
        return self.verify or PROJECTS[self.project].verify


def read_cases():
    return [case for project in PROJECTS for case in _cases_of(project)]


def _cases_of(project):
    tables = tomllib.loads((HERE / "cases" / f"{project}.toml").read_text())
    for name, table in tables.items():
        yield msgspec.convert({"name": f"{project}/{name}", "project": project, **table}, Case)
