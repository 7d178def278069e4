"""Files that hold a test runner's settings beside the project's dependencies.

Each function returns the new text with the old settings, or the new text itself if those are equal.
"""

import configparser
import difflib
import io
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from typing import Any
from xml.etree import ElementTree

from sprint.system.patterns import regex

_PYTHON_TOOLS = ("pytest", "coverage", "tox", "poe", "ruff", "mypy", "pyright")
_TOML_KEYS = {
    "pyproject.toml": [
        *(("tool", name) for name in _PYTHON_TOOLS),
        ("tool", "hatch", "envs"),
        ("tool", "pdm", "scripts"),
        ("project", "entry-points", "pytest11"),
    ],
    "Cargo.toml": [
        *(("lib", key) for key in ("test", "doctest", "harness")),
        ("test",),
        ("lints",),
        ("package", "autotests"),
        ("profile", "test"),
        ("features", "default"),
        ("workspace", "default-members"),
    ],
}
_PACKAGE_KEYS = ("jest", "vitest", "mocha", "ava", "c8", "nyc", "eslintConfig")
_CFG_SECTION = regex(r"tool:pytest|coverage:|tox:|testenv|flake8|mypy")
_POM_DEPENDENCIES = ("parent", "modules", "dependencies", "dependencyManagement", "repositories")
_POM_TEST_PROPERTY = regex(r"(?i)(?!.*version$).*(?:test|skip|surefire|groups|argLine)")
_GRADLE_DEPENDENCY = regex(
    r"\s*(?:\}?\s*$|(?:dependencies|repositories|plugins)\s*\{\s*$|maven\w+\(\)|(?:id|classpath|api"
    r"|kapt|ksp|\w*(?:[iI]mplementation|[cC]ompileOnly|[rR]untimeOnly|[aA]nnotationProcessor))\b)"
)

_WRONG_SHAPE = (TypeError, AttributeError, RecursionError)
UNREADABLE = (ValueError, ElementTree.ParseError, configparser.Error, *_WRONG_SHAPE)


def with_old_settings(path: str, old: str, new: str, package_scripts: Collection[str]) -> str:
    """`old` is empty for a new file. `package_scripts` names those that the gate runs."""
    match name := posixpath.basename(path):
        case "package.json":
            return _package_json(old or "{}", new, package_scripts)
        case "setup.cfg":
            return _setup_cfg(old, new)
        case "pom.xml":
            return _pom(old or new, new)
        case "build.gradle" | "build.gradle.kts":
            return _with_edits(old or new, new, _only_edits_dependencies)
        case _:
            return _toml(old, new, _TOML_KEYS[name])


def makefile(old: str, new: str, added: Iterable[str], deleted: Iterable[str]) -> str:
    """The old makefile, with the edits that only name the source files that came or went."""
    came, went = {*map(_stem, added)}, {*map(_stem, deleted)}

    def only_names_source(before: list[str], after: list[str]) -> bool:
        old_words, new_words = (set(" ".join(lines).split()) for lines in (before, after))
        dropped = {word for word in old_words - new_words if _stem(word) not in went}
        gained = {word for word in new_words - old_words if _stem(word) not in came}
        is_new_rule = not before and _stem(after[0].partition(":")[0]) in came
        return is_new_rule or not (dropped | {w for w in gained if not re.match(r"-[lIL]|\\", w)})

    return _with_edits(old, new, only_names_source)


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _only_edits_dependencies(before: list[str], after: list[str]) -> bool:
    return all(_GRADLE_DEPENDENCY.match(line) for line in before + after)


def _with_edits(old: str, new: str, is_wanted: Callable[[list[str], list[str]], bool]) -> str:
    """The old text, with those blocks of changed lines that are wanted."""
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lines = []
    for _, *ends in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        before, after = old_lines[ends[0] : ends[1]], new_lines[ends[2] : ends[3]]
        lines += after if is_wanted(before, after) else before
    return "".join(lines)


def _toml(old: str, new: str, keys: list[tuple[str, ...]]) -> str:
    import tomlkit  # slow to import, and seldom needed

    mixed = _with_old_values(tomllib.loads(old), tomllib.loads(new), keys)
    return new if mixed == tomllib.loads(new) else tomlkit.dumps(mixed)


def _package_json(old: str, new: str, scripts: Collection[str]) -> str:
    keys = [*((key,) for key in _PACKAGE_KEYS), *(("scripts", name) for name in scripts)]
    mixed = _with_old_values(json.loads(old), json.loads(new), keys)
    return new if mixed == json.loads(new) else json.dumps(mixed, indent=2) + "\n"


def _with_old_values(
    old: dict[str, Any], new: dict[str, Any], keys: Iterable[tuple[str, ...]]
) -> dict[str, Any]:
    for *tables, key in keys:
        value = _table(old, tables).get(key)
        if value is None:
            _table(new, tables).pop(key, None)
        else:
            _table(new, tables, create=True)[key] = value
    return new


def _table(top: dict[str, Any], names: list[str], *, create: bool = False) -> dict[str, Any]:
    for name in names:
        top = top.setdefault(name, {}) if create else top.get(name, {})
    return top


def _setup_cfg(old: str, new: str) -> str:
    before, after = _sections(old), _sections(new)
    keys = [(name,) for name in before | after if _CFG_SECTION.match(name)]
    if (mixed := _with_old_values(before, after, keys)) == _sections(new):
        return new
    parser, text = configparser.RawConfigParser(), io.StringIO()
    parser.read_dict(mixed)
    parser.write(text)
    return text.getvalue()


def _sections(text: str) -> dict[str, Any]:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _pom(old: str, new: str) -> str:
    """The old file with the new dependencies, and the new properties that do not steer tests."""
    mixed, after = ElementTree.fromstring(old), ElementTree.fromstring(new)
    _take(mixed, after, lambda tag: tag in ("version", *_POM_DEPENDENCIES))
    if (properties := after.find("{*}properties")) is not None:
        if mixed.find("{*}properties") is None:
            ElementTree.SubElement(mixed, properties.tag)
        for own in mixed.findall("{*}properties"):
            _take(own, properties, lambda tag: not _POM_TEST_PROPERTY.match(tag))
    if _contents(mixed) == _contents(after):
        return new
    for element in mixed.iter():
        element.tag = _tag(element)  # Maven needs no namespace, and refuses a prefix
    return ElementTree.tostring(mixed, encoding="unicode")


def _take(
    into: ElementTree.Element, source: ElementTree.Element, is_wanted: Callable[[str], bool]
) -> None:
    kept = [child for child in into if not is_wanted(_tag(child))]
    into[:] = kept + [child for child in source if is_wanted(_tag(child))]


def _contents(element: ElementTree.Element) -> str:
    """A text that is equal for elements that differ only in order and spacing."""
    return repr((element.tag, (element.text or "").strip(), sorted(map(_contents, element))))


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
