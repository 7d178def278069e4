"""Whether Python's own `unittest` can run all of a project's tests, and from which folder."""

import re
import shlex
from pathlib import Path

from sprint.setup.detect.manifests import text
from sprint.system.patterns import regex

_NEEDS_PYTEST = regex(r"\bpytest\b|^(?:async )?def test|^class Test\w*(?:\((?:object)?\))?:", re.M)


def arguments(folder: Path, tests: list[Path]) -> str:
    """Return Python's arguments. Empty if `unittest` would miss a test, which it does silently."""
    sources = [text(file) for file in tests]
    if any(map(_NEEDS_PYTEST.search, sources)) or not any("unittest" in x for x in sources):
        return ""
    starts = {_start(file, folder) for file in tests}
    if len(starts) > 1 or not all(file.name.startswith("test") for file in tests):
        return ""
    start = starts.pop().relative_to(folder).as_posix()
    if start == ".":
        return "-m unittest"
    return "" if start.startswith("-") else f"-m unittest discover -s {shlex.quote(start)}"


def _start(file: Path, folder: Path) -> Path:
    """Return the highest folder from which discovery, which enters only packages, finds it."""
    return next(x for x in file.parents if x == folder or not (x / "__init__.py").exists())
