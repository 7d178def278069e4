"""Running the gate once more, on the new source with the judges of the base."""

from typing import NamedTuple

from sprint.firing.context import Firing
from sprint.firing.gate import risks
from sprint.firing.gate.verify import Red, run_as_installed
from sprint.firing.judges import inline_tests
from sprint.firing.judges.division import Judges
from sprint.store.endings import FailedGate
from sprint.store.records import OldTestsVerdict
from sprint.system.log_file import first_error
from sprint.system.text import listed, one_line

_ASK = (
    "The tests and scripts as they were before your change were run on your new source, and they "
    "fail. Restore the behaviour that they check. If the item asks for that behaviour to change, "
    "or the old test was wrong, keep your change and give the reason as `test_changes` in your "
    "report. The owner will read it beside this output."
)


class OldTests(NamedTuple):
    verdict: OldTestsVerdict = None
    output: str = ""  # of their failure
    flags: tuple[str, ...] = ()


def run_old_tests(firing: Firing, judges: Judges) -> OldTests:
    """Raises `FailedGate` if they fail, and an explanation is due and missing."""
    is_on = firing.task.is_screened and firing.settings.old_tests != "off"
    if not (is_on and judges.altered and (firing.settings.verify or judges.checks)):
        return OldTests()
    if not (red := _run(firing, judges)):
        return OldTests("pass")
    reason, files = firing.record.test_changes, listed(judges.altered)
    if not reason and firing.task.must_explain_old_tests():
        raise FailedGate(
            f"it changes {files}, and the old tests fail: {red}; "
            "restore the behaviour, or explain in `test_changes`",
            f"{_ASK}\n\n{red.result.output}",
        )
    error = one_line(first_error(red.result.output), 160) or str(red)
    flag = f"breaks old tests: {one_line(reason) or 'no reason given'} (changes {files}; {error})"
    return OldTests("fail", red.result.output, (flag,))


def flag_weakened_tests(firing: Firing, judges: Judges) -> list[str]:
    """Flag what no run can show: new skips, deleted tests, and edits to Rust's inline tests."""
    if not firing.task.is_screened:
        return []
    change = judges.change
    passed = firing.record.old_tests == "pass" or not judges.altered  # then `verify` ran them
    found = risks.weakened_tests(change.git, change.commit, change.old, old_tests_pass=passed)
    flags = risks.describe(found)
    if inline := [path for path in judges.source if inline_tests.are_edited(change, path)]:
        flags.append(f"edits old tests that cannot run apart from their source: {listed(inline)}")
    return flags


def _run(firing: Firing, judges: Judges) -> Red | None:
    """Returns the command that fails twice, or times out."""
    change = judges.change
    mixed = change.commit_with(change.commit, judges.old_versions, "With the old tests")
    firing.write_heading(f"the old tests on the new source, since {listed(judges.altered)} changed")
    red = run_as_installed(firing, mixed, judges.checks)
    if red and (red.was_shared or not red.result.ending.stopped):
        firing.write_heading("the old tests once more, in case they are flaky")
        red = run_as_installed(firing, mixed, judges.checks, alone=True)
    return red
