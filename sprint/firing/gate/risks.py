"""Changes that pass the gate but that a person should look at."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sprint.firing.judges import names
from sprint.system import caches
from sprint.system.git import Git, literal
from sprint.system.patterns import regex
from sprint.system.text import count, one_line

_MAX_DIFF = 2_000_000
_MAX_FILES = 500
_MAX_FLAGS = 20
_TEST = regex(
    r"\s*(?:(?:async )?(?:def|fn) (test\w*)|func (Test\w*)|(?:it|test)[( ]['\"`](.+?)['\"`]"
    r"|(#\[test\]|@Test\b))"
)
_SKIP = regex(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail)|@skip|\bskipTest\(|\b(?:it|test|describe)\."
    r"(?:skip|only|todo)\b|\bx(?:it|describe)[( ]|\bt\.Skip|#\[ignore|@(?:Disabled|Ignore)\b"
)
_CONDITIONAL = regex(r"(?i)skip(?:if|unless)\((?!True|1\b)")

_GENERATED_FOLDERS = "|".join(map(re.escape, (*caches.INSTALLED, *caches.BUILDS, *caches.OUTPUTS)))
_GENERATED = regex(
    rf"(?:^|/)(?:{_GENERATED_FOLDERS}|site-packages|coverage|[^/]*cache[^/]*)/"
    r"|\.(?:pyc|o|class|log|tmp)$"
)
_MANY_GENERATED, _MANY_BINARY, _MANY_FILES = 30, 20, 500
_LARGE = 5_000_000


class Risk(NamedTuple):
    text: str
    path: str


class TestEdits(NamedTuple):
    """What a diff does to tests. A count is of those added, less those removed."""

    tests: Counter[str]  # by name
    skips: Counter[str]  # by line
    places: dict[str, str]  # the file of each of those names and lines
    deleted_files: list[str]


def describe(risks: list[Risk]) -> list[str]:
    texts = [*dict.fromkeys(risk.text for risk in risks)]
    more = len(texts) - _MAX_FLAGS
    return texts[:_MAX_FLAGS] + [f"and {more:,} more skips or deleted tests"] * (more > 0)


def bulk(git: Git, work: str, added: list[str], sizes: dict[str, int]) -> Iterator[str]:
    """Flag new files that a tool may have left: very many of them, or large ones."""
    if large := [path for path in added if sizes.get(path, 0) > _LARGE]:
        yield f"adds {count(len(large), 'file')} over 5 MB, such as {one_line(large[0], 80)}"
    kinds = (
        ("cache or build ", _MANY_GENERATED, list(filter(_GENERATED.search, added))),
        ("binary ", _MANY_BINARY, _binary(git, work) if len(added) >= _MANY_BINARY else []),
        ("", _MANY_FILES, added),
    )
    for kind, many, found in kinds:
        if len(found) >= many:
            yield f"adds {len(found):,} {kind}files, such as {one_line(found[0], 80)}"
            return


def _binary(git: Git, work: str) -> list[str]:
    options = ("-r", "-z", "--numstat", "--no-commit-id", "--diff-filter=A")
    lines = git.fields("diff-tree", *options, work)
    return [line[4:] for line in lines if line.startswith("-\t-\t")]


def weakened_tests(
    git: Git, commit: str, changed: Iterable[str], *, old_tests_pass: bool
) -> list[Risk]:
    """New skips and deleted tests.

    If the old tests pass, one may give way to a new one, and a skip may have a condition.
    """
    edits = read_test_edits(git, commit, changed)
    found = [
        Risk(f"new skip in {edits.places[line]}: {one_line(line, 80)}", edits.places[line])
        for line in +edits.skips
        if not (old_tests_pass and _CONDITIONAL.search(line))
    ]
    if old_tests_pass and +edits.tests:
        return found
    for path in edits.deleted_files:
        has_moved = old_tests_pass and not (-edits.tests and names.is_test_case(path))
        found += [] if has_moved else [Risk(f"deleted the test file {path}", path)]
    for name in -edits.tests:
        found.append(Risk(f"deleted the test {one_line(name, 80)}", edits.places[name]))
    return found


def read_test_edits(git: Git, commit: str, changed: Iterable[str]) -> TestEdits:
    edits, path = TestEdits(Counter(), Counter(), {}, []), ""
    for line in _patch_of_tests(git, commit, changed).splitlines():
        sign = {"+": 1, "-": -1}.get(line[:1], 0)
        if line.startswith(("--- a/", "+++ b/")):
            path = line[6:].rstrip("\t")
        elif line == "+++ /dev/null" and names.is_test(path):
            edits.deleted_files.append(path)
        elif sign and _SKIP.search(line):
            edits.skips[text := line[1:].strip()] += sign
            edits.places[text] = path
        elif sign and (test := _TEST.match(line[1:])):
            edits.tests[name := next(filter(None, test.groups()))] += sign
            edits.places[name] = path
    return edits


def _patch_of_tests(git: Git, commit: str, changed: Iterable[str]) -> str:
    tests = [p for p in changed if names.is_test(p) or p.endswith(("conftest.py", ".rs"))]
    if not tests:
        return ""
    options = ("-p", "-U0", "-M", "--no-commit-id", commit, "--", *map(literal, tests[:_MAX_FILES]))
    return git.first_bytes(_MAX_DIFF, "diff-tree", *options).decode(errors="replace")
