"""`prove`: a test that passes without the change says nothing about the change."""

import os

from sprint.firing.context import Firing
from sprint.firing.gate.risks import is_test_file
from sprint.firing.gate.verify import run_once
from sprint.firing.prepare import CommandFailed
from sprint.system.debug import ignoring
from sprint.system.text import one_line


def prove(firing: Firing, base: str, commit: str) -> list[str]:
    """Return a flag if `verify`, or else the checks, pass on the base with only the new tests."""
    settings = firing.settings
    checks = () if settings.verify else firing.task.checks
    if not (settings.prove and firing.record.agent and (settings.verify or checks)):
        return []
    fields = firing.sprint.git.fields("diff-tree", "-r", "-z", base, commit)
    changes = dict(zip(fields[1::2], map(str.split, fields[::2]), strict=True))
    tests = {path: facts for path, facts in changes.items() if is_test_file(path)}
    written = [path for path, (*_, status) in tests.items() if status != "D"]
    if not written:
        return []
    firing.write_heading("its tests against the old source, where they should fail")
    with ignoring("the tests cannot run there, so they do not pass", CommandFailed):
        if not run_once(firing, _commit_only(firing, base, tests), checks):
            names = one_line(", ".join(written), 160)
            return [f"unproved: its tests pass without the change too: {names}"]
    return []


def _commit_only(firing: Firing, base: str, changes: dict[str, list[str]]) -> str:
    """`changes` has git's raw facts for each path. A mode of zero removes it."""
    workspace = firing.workspace
    entries = "".join(f"{facts[1]} {facts[3]}\t{path}\0" for path, facts in changes.items())
    workspace.check_out(base, firing.settings.keep)
    workspace.run_git("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
    tree = workspace.git("write-tree")
    return workspace.git("commit-tree", "-p", base, "-m", "Only the tests", tree)
