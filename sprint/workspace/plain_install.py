"""Recognising a `setup` that only installs dependencies, so that new source cannot affect it.

In any doubt the answer is no, which only costs time.
"""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from sprint.system.debug import ignoring
from sprint.system.gitignore import matching
from sprint.system.patterns import regex
from sprint.workspace import paths
from sprint.workspace.workspace import Workspace

LOCK_FILES = (
    *("*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json"),
    *("pylock*.toml", "go.sum", "go.work.sum", "*.lock.json", "*.lock.hcl", "Package.resolved"),
)
MANIFESTS = (
    *LOCK_FILES,
    *("pyproject.toml", "setup.cfg", "setup.py", "pdm_build.py", "Pipfile", "uv.toml"),
    *("poetry.toml", "*requirements*.txt", "**/requirements/*.txt", "*constraints*.txt"),
    *("package.json", "binding.gyp", "pnpm-workspace.yaml", ".pnpmfile.*", ".npmrc", ".yarnrc*"),
    *(".yarn/", "bunfig.toml", "*.patch", ".python-version", ".nvmrc", ".tool-versions"),
    *("Gemfile", "*.gemspec", "composer.json", "mix.exs", "go.mod", "Cargo.toml", ".gitmodules"),
)
# A Python package's build looks for these beside its manifest, whatever they hold.
_LOOKED_FOR = ("README*", "LICEN[CS]E*", "COPYING*", "*/__init__.py", "src/*/__init__.py")
_MAX_MANIFEST = 1_000_000
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)

_FLAGS = r"(?: --?[\w-]+(?:=\S+)?)*"
_SHELL_SYNTAX = regex(r"[;&|<>$`()\n]")
_COPIES_SOURCE = regex(r"--(?:no-editable|install-links|prefix|dir|cwd|project|target)")
_PIP = regex(r"(?:\S*python[\d.]* -m |uv |\S*/)?pip[\d.]* install (.*)")

_PLAIN_BUILDERS = {
    *("setuptools", "wheel", "setuptools-scm", "flit", "flit-core", "flit-scm", "uv-build"),
    *("hatchling", "hatch-vcs", "hatch-fancy-pypi-readme", "poetry", "poetry-core", "pdm-backend"),
}
_BUILD_KEYS = {"backend-path", "ext-modules", "cmdclass", "custom", "force-include", "script"}
_BUILD_CODE = regex(r"ext_modules|_extensions|cffi_modules|cmdclass|subprocess|os\.system")
_INSTALL_SCRIPT = regex(r"(?:pre|post)?(?:install|prepare)|prepublish")
_HOOK_INSTALLER = regex(r"(?:npx )?(?:husky|lefthook|simple-git-hooks)(?: install)?")


def folders_of(workspace: Workspace, command: str) -> list[str]:
    """The folders in which this command installs. Empty unless it is a plain install."""
    folder, found = ".", []
    with ignoring("the command or a manifest is not as expected", *_MALFORMED):
        for step in command.split("&&"):
            words = shlex.split(step)
            if _SHELL_SYNTAX.search(step) or _COPIES_SOURCE.search(step):
                return []
            if len(words) == 2 and words[0] == "cd":
                folder = posixpath.normpath(posixpath.join(folder, words[1]))
            elif folder.startswith(("/", "..", "~")) or not _is_plain(workspace, folder, words):
                return []
            else:
                found.append(folder)
        return [*dict.fromkeys(found)]
    return []


def read_in(workspace: Workspace, folders: list[str]) -> list[str]:
    """Patterns for the files that a plain install in these folders reads."""
    patterns = [*MANIFESTS]
    for folder in folders:
        dynamic = _setuptools(_Package(workspace, folder)).get("dynamic", {})
        for table in _tables([value for key, value in dynamic.items() if key != "readme"]):
            named = table.get("file", [])
            names = [named] if isinstance(named, str) else named
            patterns += [_pattern(folder, name) for name in names]
    return patterns


def looked_for(workspace: Workspace, folders: list[str]) -> list[str]:
    """Patterns for the files whose presence matters to a plain install in these folders."""
    patterns = []
    for folder in folders:
        top = workspace.path / folder
        if _discovers_packages(_Package(workspace, folder)) and not (top / "src").is_dir():
            # A second folder or module at the top makes setuptools refuse to choose.
            patterns += [_pattern(folder, "*/**"), _pattern(folder, "*.py")]
            patterns += [f"!{_pattern(folder, f'{each.name}/**')}" for each in top.iterdir()]
        patterns += [_pattern(folder, name) for name in _LOOKED_FOR]
    return patterns


def _pattern(folder: str, name: str) -> str:
    return posixpath.normpath(f"/{folder}/{name}")


class _Package:
    """The tracked files in and below one folder of a workspace."""

    def __init__(self, workspace: Workspace, folder: str) -> None:
        self._workspace, self._folder = workspace, folder

    def text(self, name: str) -> str:
        path = posixpath.normpath(posixpath.join(self._folder, name))
        return paths.read(self._workspace.path, path, _MAX_MANIFEST).decode("utf-8-sig")

    def members(self, manifest: str) -> list["_Package"]:
        """Every folder of the repository that has a manifest of this name."""
        found = self._workspace.git.fields("ls-files", "-z", "--", f":(glob)**/{manifest}")
        return [_Package(self._workspace, posixpath.dirname(path)) for path in found]


def _is_plain(workspace: Workspace, folder: str, words: list[str]) -> bool:
    package, line = _Package(workspace, folder), " ".join(words)
    if pip := _PIP.fullmatch(line):
        return _names_only_packages(package, pip[1].split()) and _python(package)
    return any(re.fullmatch(form, line) and check(package) for form, check in _INSTALLS.items())


def _names_only_packages(package: _Package, arguments: list[str], depth: int = 0) -> bool:
    """Whether pip is given no local path to copy. The project itself may be editable."""
    for before, word in pairwise(["", *arguments]):
        if before in ("-r", "-c", "--requirement", "--constraint"):
            listed = shlex.split(package.text(word), comments=True)
            is_known = depth < 3 and matching(MANIFESTS, [word.removeprefix("./")])
            if not (is_known and _names_only_packages(package, _beside(word, listed), depth + 1)):
                return False
        elif before in ("-e", "--editable"):
            if word.partition("[")[0] not in (".", "./"):
                return False
        elif word.startswith((".", "file:")) or ("/" in word and "://" not in word):
            return False
    return True


def _beside(file: str, words: list[str]) -> list[str]:
    """The words of a requirements file, with the files that it includes named from its folder."""
    return [
        posixpath.join(posixpath.dirname(file), word) if before in ("-r", "-c") else word
        for before, word in pairwise(["", *words])
    ]


def _python(package: _Package) -> bool:
    manifest = tomllib.loads(package.text("pyproject.toml"))
    has_members = any("workspace" in table or "path" in table for table in _sources(manifest))
    packages = package.members("pyproject.toml") if has_members else []
    return all(map(_builds_nothing, [package, *packages]))


def _builds_nothing(package: _Package) -> bool:
    manifest = tomllib.loads(package.text("pyproject.toml"))
    system, tool = manifest.get("build-system", {}), manifest.get("tool", {})
    builders = {re.split(r"[^\w-]", each)[0] for each in system.get("requires", ())}
    settings = [system, *(tool.get(name, {}) for name in ("setuptools", "poetry"))]
    settings.append(tool.get("hatch", {}).get("build", {}))
    sources = (*_sources(manifest), *_tables(tomllib.loads(package.text("Pipfile"))))
    return (
        {name.lower().replace("_", "-") for name in builders} <= _PLAIN_BUILDERS
        and all(_BUILD_KEYS.isdisjoint(table) for table in _tables(settings))
        and "build" not in tool.get("poetry", {})
        and all(_is_linked(table) for table in sources if "path" in table)
        and not _BUILD_CODE.search(package.text("setup.py"))
        and not package.text("pdm_build.py")
    )


def _setuptools(package: _Package) -> dict[str, Any]:
    with ignoring("the install does not read this manifest", *_MALFORMED):
        return dict(tomllib.loads(package.text("pyproject.toml"))["tool"]["setuptools"])
    return {}


def _discovers_packages(package: _Package) -> bool:
    """Whether setuptools builds it, and is left to find its packages."""
    with ignoring("the install does not read this manifest", *_MALFORMED):
        manifest = tomllib.loads(package.text("pyproject.toml"))
        backend = manifest.get("build-system", {}).get("build-backend", "setuptools")
        is_told = {"packages", "py-modules", "package-dir"} & _setuptools(package).keys()
        return "project" in manifest and backend.startswith("setuptools") and not is_told
    return False


def _sources(manifest: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The tables that may say where a dependency comes from."""
    tool = manifest.get("tool", {})
    poetry = tool.get("poetry", {})
    return _tables([tool.get("uv"), poetry.get("dependencies"), poetry.get("group")])


def _is_linked(source: dict[str, Any]) -> bool:
    return bool(source.get("editable") or source.get("develop"))


def _tables(data: object) -> Iterator[dict[str, Any]]:
    """Every table in parsed data, at any depth."""
    if isinstance(data, dict):
        yield data
        data = [*data.values()]
    if isinstance(data, list):
        for each in data:
            yield from _tables(each)


def _node(package: _Package) -> bool:
    has_members = '"workspaces"' in package.text("package.json")
    has_members |= bool(package.text("pnpm-workspace.yaml"))
    packages = package.members("package.json") if has_members else []
    return all(map(_runs_no_script, [package, *packages]))


def _runs_no_script(package: _Package) -> bool:
    manifest = json.loads(package.text("package.json"))
    values = (value for table in _tables(manifest) for value in table.values())
    scripts = manifest.get("scripts", {})
    at_install = (script for name, script in scripts.items() if _INSTALL_SCRIPT.fullmatch(name))
    return (
        all(map(_HOOK_INSTALLER.fullmatch, at_install))
        and not any(str(value).startswith("file:") for value in values)
        and not package.text("binding.gyp")
    )


def _php(package: _Package) -> bool:
    scripts = json.loads(package.text("composer.json")).get("scripts", {})
    return not any(name.startswith(("pre-", "post-")) for name in scripts)


_INSTALLS: dict[str, Callable[[_Package], bool]] = {
    r"(?:uv sync|poetry (?:install|sync)|pdm (?:install|sync)|pipenv (?:install|sync)).*": _python,
    rf"(?:npm ci|(?:npm|pnpm|bun) i(?:nstall)?|yarn(?: install)?){_FLAGS}": _node,
    rf"composer install{_FLAGS}": _php,
    r"(?:\S*python[\d.]* -m|uv) venv.*|(?:\.|source) \S*bin/activate": lambda package: True,
    rf"(?:git submodule update|bundle install|mix deps\.get|go mod download|cargo fetch){_FLAGS}": (
        lambda package: True
    ),
}
