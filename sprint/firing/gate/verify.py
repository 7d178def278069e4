"""Running `verify` and the item's checks on a clean checkout of a commit."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sprint.firing.context import Firing, Result
from sprint.firing.prepare import CommandFailed, install, is_setup_exact
from sprint.store.endings import Ending, FailedGate, Parked
from sprint.store.records import FiringRecord
from sprint.system import process
from sprint.system.log_file import first_error
from sprint.system.text import one_line
from sprint.workspace import installed, paths, repository, rewritten


class Red(NamedTuple):
    check: str  # empty for `verify`
    result: Result

    def __str__(self) -> str:
        name = f"its check `{one_line(self.check, 120)}`" if self.check else "`verify`"
        return f"{name} {self.result.ending}"


def verify(firing: Firing, commit: str, checks: Sequence[str]) -> list[str]:
    """Raise the failure of a command that fails twice. Returns a flag for each flaky one.

    For the second run, `setup` has run on this very commit. Only that earns one for a time-out.
    """
    flags: dict[str, str] = {}  # by check
    while red := run_once(firing, commit, checks, exact=bool(flags)):
        is_exact = is_setup_exact(firing)
        if red.check in flags or (red.result.ending.stopped and is_exact):
            raise _failure(firing.record, red)
        doubt = "flaky" if is_exact else "flaky, or `setup_inputs` lacks a file"
        error = one_line(first_error(red.result.output), 120)
        flags[red.check] = f"{doubt}: {red}, then passed{error and ': '}{error}"
        firing.write_heading("the same once more, in case it is flaky")
    return [*flags.values()]


def run_once(
    firing: Firing, commit: str, checks: Sequence[str], *, exact: bool = False
) -> Red | None:
    """The first command that fails. Each run starts clean, so none passes by what the last left."""
    settings = firing.settings
    if not (settings.setup or settings.verify or settings.review or checks):
        return None
    check_out(firing, commit)
    install(firing, commit, exact=exact)
    return _run_commands(firing, checks)


def run_as_installed(firing: Firing, commit: str, checks: Sequence[str]) -> Red | None:
    """As `run_once`, but with whatever `setup` installed for the last commit that was run."""
    check_out(firing, commit)
    repository.rebuild(firing.workspace, commit)
    return _run_commands(firing, checks)


def _run_commands(firing: Firing, checks: Sequence[str]) -> Red | None:
    settings = firing.settings
    rewritten.put_back(firing.workspace)
    if settings.verify:
        if not (result := _run(firing, "verify", settings.verify)).ending.ok:
            return Red("", result)
        installed.note_what_the_gate_installed(firing.workspace)
    for check in checks:
        if not (result := _run(firing, "check", check)).ending.ok:
            return Red(check, result)
    return None


def _run(firing: Firing, step: str, command: str) -> Result:
    """Run a command with `CI=true`, so that it starts its own server and never waits for keys."""
    return firing.run(step, process.shell(f"export CI=true; {command}"))


def denials_advice(record: FiringRecord) -> str:
    if not record.denials:
        return ""
    calls = ", ".join(f"`{call}`" for call in record.denials[:3])
    return f'; the agent was denied {calls}, which `allow` or permissions = "full" would permit'


def check_out(firing: Firing, commit: str) -> None:
    """Make the files those of a fresh clone of the commit, but with the kept caches."""
    workspace = firing.workspace
    # Written again from git, since a filter may change a file's bytes, and git keeps few modes.
    has_new_rules = any(Path(path).name == ".gitattributes" for path in firing.changed)
    for path in workspace.git.fields("ls-files", "-z") if has_new_rules else firing.changed:
        if paths.is_plain_file(workspace.path, path):
            paths.remove(workspace.path, path)
    workspace.check_out(commit, firing.settings.keep)


def _failure(record: FiringRecord, red: Red) -> Ending:
    if not red.check:
        return CommandFailed(f"{red}{denials_advice(record)}", red.result.output)
    if record.already_done:
        return Parked(f"The agent says this is already done, but {red}", red.result.output)
    return FailedGate(str(red), red.result.output)
