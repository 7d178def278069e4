"""Running `verify` and the item's checks on a clean checkout of a commit."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sprint.firing.context import Firing, Result
from sprint.firing.prepare import CommandFailed, install
from sprint.store.endings import Ending, FailedGate, Parked
from sprint.store.records import FiringRecord
from sprint.system import process
from sprint.system.log_file import first_error
from sprint.system.text import one_line
from sprint.workspace import installed, paths


class Red(NamedTuple):
    check: str  # empty for `verify`
    result: Result

    def __str__(self) -> str:
        name = f"its check `{one_line(self.check, 120)}`" if self.check else "`verify`"
        return f"{name} {self.result.ending}"


def verify(firing: Firing, commit: str, checks: Sequence[str]) -> None:
    """A command that fails gets one more run, unless it was stopped. A pass then is flagged."""
    failed_once: dict[str, Red] = {}
    while red := run_once(firing, commit, checks):
        if red.check in failed_once or red.result.ending.stopped:
            raise _failure(firing.record, red)
        failed_once[red.check] = red
        firing.write_heading("the same once more, in case it is flaky")
    for red in failed_once.values():
        error = one_line(first_error(red.result.output), 120)
        firing.record.flag(f"flaky: {red}, then passed{error and ': '}{error}")


def run_once(firing: Firing, commit: str, checks: Sequence[str]) -> Red | None:
    """The first command that fails. Each run starts clean, so none passes by what the last left."""
    settings = firing.settings
    if not (settings.setup or settings.verify or settings.review or checks):
        return None
    _check_out(firing, commit)
    if settings.verify:
        if not (result := firing.run("verify", process.shell(settings.verify))).ending.ok:
            return Red("", result)
        installed.note_what_the_gate_installed(firing.workspace)
    for check in checks:
        if not (result := firing.run("check", process.shell(check))).ending.ok:
            return Red(check, result)
    return None


def denials_advice(record: FiringRecord) -> str:
    if not record.denials:
        return ""
    calls = ", ".join(f"`{call}`" for call in record.denials[:3])
    return f'; the agent was denied {calls}, which `allow` or permissions = "full" would permit'


def _check_out(firing: Firing, commit: str) -> None:
    """As a fresh clone of the commit would be after `setup`, but with the kept caches."""
    workspace = firing.workspace
    # Written again from git, since a filter may change a file's bytes, and git keeps few modes.
    has_new_rules = any(Path(path).name == ".gitattributes" for path in firing.changed)
    for path in workspace.git.fields("ls-files", "-z") if has_new_rules else firing.changed:
        if paths.is_plain_file(workspace.path, path):
            paths.remove(workspace.path, path)
    workspace.check_out(commit, firing.settings.keep)
    install(firing, commit)


def _failure(record: FiringRecord, red: Red) -> Ending:
    if not red.check:
        return CommandFailed(f"{red}{denials_advice(record)}", red.result.output)
    if record.already_done:
        return Parked(f"The agent says this is already done, but {red}", red.result.output)
    return FailedGate(str(red), red.result.output)
