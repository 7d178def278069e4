"""The evidence for a change. With `prove`, its tests also run without it, and should fail."""

from typing import NamedTuple

from sprint.firing.context import Firing
from sprint.firing.gate import risks
from sprint.firing.gate.turns import PORT_IN_USE
from sprint.firing.gate.verify import run_once
from sprint.firing.judges import inline_tests, names
from sprint.firing.judges.division import Judges
from sprint.firing.prepare import CommandFailed
from sprint.system.debug import ignoring
from sprint.system.patterns import regex
from sprint.system.text import listed

UNPROVED = "unproved: "
# A command whose program is pytest, and no target, package or script of that name.
_PYTEST = regex(
    r"(?:^|&& )\(?(?:\w+=\S* )*(?:(?:uv|poetry|pdm|pipenv) run (?:--with pytest )?)?"
    r"(?:\S*python[\d.]* -m |\S*venv/bin/)?pytest(?![^\s)])"
)
_MAY_GO_ON_AFTER_FAILURE = regex(r"[;|!\n`]|\$\(|(?<!&)&(?!&)")


class Proof(NamedTuple):
    evidence: str
    flags: tuple[str, ...] = ()


def prove(firing: Firing, judges: Judges) -> Proof:
    """State the evidence. Tests that also pass without the change get a flag."""
    settings, has_check = firing.settings, bool(firing.task.checks)
    if not (settings.verify or has_check):
        return Proof("nothing tested it: there is no `verify` or check")
    passed = ["its check passed"] * has_check
    written, is_more = _written_tests(firing, judges)
    is_on = settings.prove and firing.task.is_screened and bool(firing.record.agent)
    if is_more and is_on and _changes_more_than_tests(judges):
        if _fail_without_change(firing, judges):
            return Proof("; ".join(["its new tests fail without it", *passed]))
        flag = f"{UNPROVED}its tests pass without the change too: {listed(written)}"
        return Proof("; ".join([*passed, f"{UNPROVED}its tests pass without it too"]), (flag,))
    has_inline = any(inline_tests.are_added(judges.change, path) for path in judges.source)
    if (written or has_inline) and settings.verify:
        return Proof("; ".join([*passed, "the tests passed, with its new ones"]))
    if passed:
        return Proof(passed[0])
    if is_on and judges.source and not judges.tests:
        return Proof(f"{UNPROVED}it changes source and no test")
    return Proof("only the existing tests passed")


def _written_tests(firing: Firing, judges: Judges) -> tuple[list[str], bool]:
    """The files in which it writes tests, and whether they do more than replace passing ones."""
    change = judges.change
    tests = (path for path in judges.tests if not names.is_loaded_by_the_runner(path))
    written = [path for path in tests if change.new[path].exists]
    if not (written and firing.record.old_tests == "pass"):
        return written, bool(written)
    balance = risks.read_test_edits(change.git, change.commit, judges.tests).tests
    return (written if +balance else []), balance.total() > 0


def _changes_more_than_tests(judges: Judges) -> bool:
    others = judges.change.new.keys() - judges.tests
    return any(not path.endswith((".md", ".rst")) for path in others)


def _fail_without_change(firing: Firing, judges: Judges) -> bool:
    """Run `verify`, or else the checks, on the base with only the change's tests."""
    change = judges.change
    tests = {path: change.new[path] for path in judges.tests}
    commit = change.commit_with(change.base, tests, "Only the tests")
    firing.write_heading("its tests against the old source, where they should fail")
    with ignoring("the tests cannot run there, so they do not pass", CommandFailed):
        checks = () if firing.settings.verify else firing.task.checks
        line = stopping_at_first_failure(firing.settings.verify)
        red = run_once(firing, commit, checks, line=line)
        if red and red.was_shared and PORT_IN_USE.search(red.result.output):
            red = run_once(firing, commit, checks, line=line, alone=True)
        return bool(red)
    return True


def stopping_at_first_failure(line: str) -> str:
    """Add `-x` to each pytest in a shell line, unless that could change whether the line passes."""
    if _MAY_GO_ON_AFTER_FAILURE.search(line):  # a later command may read pytest's report
        return line
    return _PYTEST.sub(r"\g<0> -x", line)
