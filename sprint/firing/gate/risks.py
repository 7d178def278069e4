"""Changes that pass the gate but that a person should look at."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sprint.system import caches
from sprint.system.git import Git, literal
from sprint.system.text import count, one_line

_MAX_DIFF = 2_000_000
_MAX_FILES = 500
_MAX_FLAGS = 20
_TEST_FILE = re.compile(r"(?:^|[/_.-])(?:test|spec)s?(?:[/_.-]|$)|Tests?\.\w+$|conftest\.py$")
_TEST = re.compile(
    r"\s*(?:(?:async )?(?:def|fn) (test\w*)|func (Test\w*)|(?:it|test)[( ]['\"`](.+?)['\"`]"
    r"|(#\[test\]|@Test\b))"
)
_SKIP = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail)|@skip|\bskipTest\(|\b(?:it|test|describe)\."
    r"(?:skip|only|todo)\b|\bx(?:it|describe)[( ]|\bt\.Skip|#\[ignore|@(?:Disabled|Ignore)\b"
)


_GENERATED_FOLDERS = "|".join(map(re.escape, (*caches.INSTALLED, *caches.BUILDS, *caches.OUTPUTS)))
_GENERATED = re.compile(
    rf"(?:^|/)(?:{_GENERATED_FOLDERS}|site-packages|coverage|[^/]*cache[^/]*)/"
    r"|\.(?:pyc|o|class|log|tmp)$"
)
_MANY_GENERATED, _MANY_BINARY, _MANY_FILES = 30, 20, 500
_LARGE = 5_000_000


class Risk(NamedTuple):
    text: str
    path: str


def flags(git: Git, work: str, changes: dict[str, str], sizes: dict[str, int]) -> list[str]:
    """`changes` has git's status letter for each path."""
    added = [path for path, status in changes.items() if status == "A"]
    return [*describe(weakened_tests(git, work, changes)), *_bulk(git, work, added, sizes)]


def describe(risks: list[Risk]) -> list[str]:
    texts = [*dict.fromkeys(risk.text for risk in risks)]
    more = len(texts) - _MAX_FLAGS
    return texts[:_MAX_FLAGS] + [f"and {more:,} more skips or deleted tests"] * (more > 0)


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def _bulk(git: Git, work: str, added: list[str], sizes: dict[str, int]) -> Iterator[str]:
    """New files that a tool may have left: very many of them, or large ones."""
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


def weakened_tests(git: Git, work: str, changed: Iterable[str]) -> list[Risk]:
    tests = [path for path in changed if is_test_file(path) or path.endswith(".rs")]
    if not tests:
        return []
    options = ("-p", "-U0", "-M", "--no-commit-id", work, "--", *map(literal, tests[:_MAX_FILES]))
    patch = git.first_bytes(_MAX_DIFF, "diff-tree", *options).decode(errors="replace")
    found, path = [], ""
    balance: Counter[str] = Counter()
    removed_from: dict[str, str] = {}
    for line in patch.splitlines():
        if line.startswith(("--- a/", "+++ b/")):
            path = line[6:].rstrip("\t")
        elif line == "+++ /dev/null" and is_test_file(path):
            found.append(Risk(f"deleted the test file {path}", path))
        elif line.startswith("+") and _SKIP.search(line):
            found.append(Risk(f"new skip in {path}: {one_line(line[1:], 80)}", path))
        elif line.startswith(("+", "-")) and (test := _TEST.match(line[1:])):
            balance[name := next(filter(None, test.groups()))] += 1 if line[0] == "+" else -1
            if line[0] == "-":
                removed_from[name] = path
    deleted = (name for name, number in balance.items() if number < 0)
    return found + [Risk(f"deleted the test {one_line(n, 80)}", removed_from[n]) for n in deleted]
