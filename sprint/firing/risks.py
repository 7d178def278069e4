"""Changes that pass the gate but deserve a look: tests deleted, and tests switched off."""

import re
from collections import Counter

from sprint.system.git import Git, literal
from sprint.system.text import one_line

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


def flags(git: Git, work: str, changes: dict[str, str]) -> list[str]:
    """`changes` has git's status letter for each path."""
    tests = [path for path in changes if _TEST_FILE.search(path) or path.endswith(".rs")]
    if not tests:
        return []
    options = ("-p", "-U0", "-M", "--no-commit-id", work, "--", *map(literal, tests[:_MAX_FILES]))
    patch = git.first_bytes(_MAX_DIFF, "diff-tree", *options).decode(errors="replace")
    found, path = [], ""
    balance: Counter[str] = Counter()
    for line in patch.splitlines():
        if line.startswith(("--- a/", "+++ b/")):
            path = line[6:].rstrip("\t")
        elif line == "+++ /dev/null" and _TEST_FILE.search(path):
            found.append(f"deleted the test file {path}")
        elif line.startswith("+") and _SKIP.search(line):
            found.append(f"new skip in {path}: {one_line(line[1:], 80)}")
        elif line.startswith(("+", "-")) and (test := _TEST.match(line[1:])):
            balance[next(filter(None, test.groups()))] += 1 if line[0] == "+" else -1
    found += [f"deleted the test {one_line(name, 80)}" for name, n in balance.items() if n < 0]
    return found[:_MAX_FLAGS]
