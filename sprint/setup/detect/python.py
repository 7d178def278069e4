"""The tests and the set-up of a Python project."""

import ast
import configparser
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sprint.setup.detect import linters, make, python_unittest
from sprint.setup.detect.manifests import (
    GROUPING_FOLDERS,
    Commands,
    own_files,
    table,
    text,
    toml,
    upwards,
)
from sprint.system.debug import ignoring
from sprint.system.patterns import regex

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "Pipfile", "requirements*")
_TEST_FILE = regex(r"(?:test_.*|.*_test|tests)\.py")
_PYTEST_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
_ADDS_COVERAGE = regex(r"^addopts\b(?:.|\n[ \t])*--cov\b", re.MULTILINE)
_FOR_TESTS = ("dev", "develop", "test", "tests", "testing")
_NOT_FOR_TESTS = regex(r"doc|prod|lint|release|deploy|gpu|cuda|build|publish|bench")
_FOR_DEVELOPERS = regex(r"(?<![a-z])dev(?:elop(?:ment)?)?(?![a-z])")
_OF_TESTS = regex(r"(?:requirements[/_-])?test(?:s|ing)?(?:[_-]requirements)?\.txt")


def detect(folder: Path, root: Path) -> Commands | None:
    manifest = toml(folder / "pyproject.toml")
    is_made = folder != root and make.has_tests(folder) and _has_manifest(folder)
    if not (is_made or _has_tests(folder, manifest)):
        return None
    tool = table(manifest, "tool")
    configured = text(folder / "pytest.ini") + text(folder / "setup.cfg") + text(folder / "tox.ini")
    uses_pytest = "pytest" in tool or "DJANGO_SETTINGS_MODULE" in configured
    is_django = (folder / "manage.py").exists() and not uses_pytest
    tests = "python manage.py test" if is_django else "pytest"
    if top := _uv_top(folder, root):
        return _uv(folder, top, tests)
    if (folder / "poetry.lock").exists() or "poetry" in tool:
        return _managed(folder, "poetry run", tests, "poetry install")
    if (folder / "pdm.lock").exists():
        return _managed(folder, "pdm run", tests, "pdm install")
    if (folder / "Pipfile").exists():
        return _managed(folder, "pipenv run", tests, "pipenv install --dev")
    return _pip(folder, manifest, "manage.py test" if is_django else "-m pytest", folder != root)


def _managed(folder: Path, run: str, tests: str, install: str) -> Commands:
    return Commands(f"{run} {tests}", install, linters=linters.python(folder, run), prefix=run)


def _has_tests(folder: Path, manifest: dict[str, Any]) -> bool:
    """The tests of a package below belong to that package, unless this is its workspace."""
    if table(manifest, "tool", "pytest"):
        return True
    if table(manifest, "tool", "uv", "workspace"):
        files = own_files(folder)
    elif manifest.keys() - {"tool"} or table(manifest, "tool", "uv") or _has_others(folder):
        files = own_files(folder, skips=_is_project)
    else:
        files = own_files(folder, skips=_has_manifest)
    return any(_TEST_FILE.fullmatch(file.name) for file in files)


def _is_project(folder: Path) -> bool:
    """Whether it is installed by itself. A folder of tests may have requirements and not be."""
    if folder.parent.name in GROUPING_FOLDERS:
        return _has_manifest(folder)
    manifest = toml(folder / "pyproject.toml")
    return "project" in manifest or "poetry" in table(manifest, "tool")


def _has_manifest(folder: Path) -> bool:
    return (folder / "pyproject.toml").exists() or _has_others(folder)


def _has_others(folder: Path) -> bool:
    return any(next(folder.glob(name), None) for name in _MANIFESTS[1:])


def _uv_top(folder: Path, root: Path) -> Path | None:
    """Return the folder whose `uv.lock` has this package, if there is one."""
    top = next((each for each in upwards(folder, root) if (each / "uv.lock").exists()), None)
    if top is None or top == folder or "project" not in toml(folder / "pyproject.toml"):
        return top
    return top if table(toml(top / "pyproject.toml"), "tool", "uv", "workspace") else None


def _uv(folder: Path, top: Path, tests: str) -> Commands:
    lock, manifests = toml(top / "uv.lock"), [toml(x / "pyproject.toml") for x in (top, folder)]
    locked = lock.get("package", [])
    lacks_pytest = tests == "pytest" and locked and "pytest" not in str(locked)
    members = " --all-packages" * bool(table(manifests[0], "tool", "uv", "workspace"))
    run = f"uv run{' --with pytest' if lacks_pytest else ''} {tests}"
    options = _uv_options(manifests, _conflicts(lock, table(manifests[0], "tool", "uv")))
    install = " ".join(["uv sync --frozen", *options]) + members
    return Commands(run, install, top, linters.python(folder, "uv run"), prefix="uv run")


def _uv_options(manifests: list[dict[str, Any]], conflicts: list[set[str]]) -> list[str]:
    """Ask for the groups for tests and for every extra, but for only one of any that conflict."""
    groups = [
        _option("group", name)
        for manifest in manifests
        for name, packages in table(manifest, "dependency-groups").items()
        if name in _FOR_TESTS or "pytest" in str(packages)
    ]
    if not conflicts:
        return [*dict.fromkeys(groups), "--all-extras"]
    extras = [name for x in manifests for name in table(x, "project", "optional-dependencies")]
    extras.sort(key=lambda name: name not in (*_FOR_TESTS, "cpu"))
    chosen: list[str] = []
    for option in dict.fromkeys([*groups, *(_option("extra", name) for name in extras)]):
        if not any(option in rivals and rivals.intersection(chosen) for rivals in conflicts):
            chosen.append(option)
    return chosen


def _conflicts(*tables: dict[str, Any]) -> list[set[str]]:
    """The sets of options that uv refuses together. The lock file has a whole workspace's."""
    found: list[set[str]] = []
    with ignoring("uv explains a malformed `conflicts`", TypeError, AttributeError):
        for rivals in (rivals for each in tables for rivals in each.get("conflicts", ())):
            found.append({_option(*pair) for rival in rivals for pair in rival.items()})
    return found


def _option(kind: str, name: str) -> str:
    """The name is spelt as in the lock file, so that equal ones compare equal."""
    return f"--{kind} {shlex.quote(re.sub('[-_.]+', '-', name).lower())}"


def _pip(folder: Path, manifest: dict[str, Any], arguments: str, is_below_top: bool) -> Commands:
    """A workspace has only the top's `.venv` on its PATH."""
    wanted = [f"-r {shlex.quote(name)}" for name in _requirements(folder)]
    if "project" in manifest or (folder / "setup.py").exists():
        declared = (*table(manifest, "project", "optional-dependencies"), *_old_extras(folder))
        extras = ",".join(_for_tests(declared))
        wanted.append(f"-e '.[{extras}]'" if extras else "-e .")
    groups = [f"--group {name}" for name in _for_tests(table(manifest, "dependency-groups"))]
    if not (wanted or groups):
        return _uninstalled(folder, arguments)
    packages = [*(_pytest_packages(folder) if "pytest" in arguments else ()), *wanted, *groups]
    install = f".venv/bin/pip install -q {' '.join(packages)}"
    if groups:  # which the pip that comes with Python may not know yet
        install = f".venv/bin/pip install -q --upgrade pip && {install}"
    return Commands(
        f".venv/bin/python {arguments}",
        f"python3 -m venv .venv && {install}",
        linters=linters.python(folder, ".venv/bin/python -m"),
        prefix='PATH="$PWD/.venv/bin:$PATH"' * is_below_top,
    )


def _pytest_packages(folder: Path) -> list[str]:
    """Return pytest, and pytest-cov if the settings pass its option."""
    has_coverage = any(_ADDS_COVERAGE.search(text(folder / name)) for name in _PYTEST_SETTINGS)
    return ["pytest", "pytest-cov"] if has_coverage else ["pytest"]


def _requirements(folder: Path) -> list[str]:
    """Return the files to install. One for developers is needed only if the tests have none."""
    files = (*folder.glob("*requirements*.txt"), *folder.glob("requirements/*.txt"))
    names = sorted(str(file.relative_to(folder)) for file in files)
    if any(map(_OF_TESTS.fullmatch, names)):
        names = [name for name in names if not _FOR_DEVELOPERS.search(name)]
    return [name for name in names if not _NOT_FOR_TESTS.search(name)]


def _uninstalled(folder: Path, arguments: str) -> Commands:
    """With nothing to install, pytest may be missing, so it is used only where it is needed."""
    is_guess = "pytest" in arguments and not _configures_pytest(folder)
    if is_guess:
        tests = [file for file in own_files(folder) if _TEST_FILE.fullmatch(file.name)]
        arguments = python_unittest.arguments(folder, tests) or arguments
    found = linters.python(folder, "python3 -m")
    return Commands(f"python3 {arguments}", linters=found, is_guess=is_guess)


def _configures_pytest(folder: Path) -> bool:
    has_file = any(file.name in ("conftest.py", "pytest.ini") for file in own_files(folder))
    settings = (text(folder / name) for name in _PYTEST_SETTINGS)
    return has_file or any("pytest" in each for each in settings)


def _for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name in _FOR_TESTS]


def _old_extras(folder: Path) -> list[str]:
    """The extras of setup.cfg, and those that setup.py spells out. It is parsed, never run."""
    found: list[str] = []
    with ignoring("setup.cfg has no extras that can be read", configparser.Error):
        (parser := configparser.RawConfigParser()).read_string(text(folder / "setup.cfg"))
        found += parser.options("options.extras_require")
    with ignoring("setup.py cannot be parsed", SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(text(folder / "setup.py"))):
            is_extras = isinstance(node, ast.keyword) and node.arg == "extras_require"
            if is_extras and isinstance(value := getattr(node, "value", None), ast.Dict):
                found += [str(key.value) for key in value.keys if isinstance(key, ast.Constant)]
    return found
