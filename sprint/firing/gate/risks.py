"""Changes that pass the gate but that a person should look at."""

import re
from collections import Counter
from collections.abc import Iterator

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


_GENERATED = re.compile(
    r"(?:^|/)(?:node_modules|site-packages|\.?venv|[^/]*cache[^/]*|target|dist|build|coverage)/"
    r"|\.(?:pyc|o|class|log|tmp)$"
)
_MANY_GENERATED, _MANY_BINARY, _MANY_FILES = 30, 20, 500
_LARGE = 5_000_000


def flags(git: Git, work: str, changes: dict[str, str]) -> list[str]:
    """`changes` has git's status letter for each path."""
    added = [path for path, status in changes.items() if status == "A"]
    return [*_weakened_tests(git, work, changes), *_bulk(git, work, added)]


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def _bulk(git: Git, work: str, added: list[str]) -> Iterator[str]:
    """New files that a tool may have left: very many of them, or large ones."""
    if not added:
        return
    entries = git.fields("ls-tree", "-r", "-l", "-z", work, "--", *map(literal, added[:_MAX_FILES]))
    sizes = {path: facts.split()[3] for facts, _, path in (e.partition("\t") for e in entries)}
    if large := [path for path, size in sizes.items() if size != "-" and int(size) > _LARGE]:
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
    lines = git.with_options("-c", f"core.bigFileThreshold={_LARGE}").fields(
        "diff-tree", *options, work
    )
    return [line[4:] for line in lines if line.startswith("-\t-\t")]


def _weakened_tests(git: Git, work: str, changes: dict[str, str]) -> list[str]:
    tests = [path for path in changes if is_test_file(path) or path.endswith(".rs")]
    if not tests:
        return []
    options = ("-p", "-U0", "-M", "--no-commit-id", work, "--", *map(literal, tests[:_MAX_FILES]))
    patch = git.first_bytes(_MAX_DIFF, "diff-tree", *options).decode(errors="replace")
    found, path = [], ""
    balance: Counter[str] = Counter()
    for line in patch.splitlines():
        if line.startswith(("--- a/", "+++ b/")):
            path = line[6:].rstrip("\t")
        elif line == "+++ /dev/null" and is_test_file(path):
            found.append(f"deleted the test file {path}")
        elif line.startswith("+") and _SKIP.search(line):
            found.append(f"new skip in {path}: {one_line(line[1:], 80)}")
        elif line.startswith(("+", "-")) and (test := _TEST.match(line[1:])):
            balance[next(filter(None, test.groups()))] += 1 if line[0] == "+" else -1
    found += [f"deleted the test {one_line(name, 80)}" for name, n in balance.items() if n < 0]
    return found[:_MAX_FLAGS]
