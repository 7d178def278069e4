"""Running the agent or a command of the gate beside the project's services."""

from collections.abc import Iterator
from contextlib import contextmanager

from sprint.firing.context import Firing
from sprint.system import process
from sprint.system.clock import seconds
from sprint.system.text import one_line, printable
from sprint.workspace.running import services
from sprint.workspace.running.launch import Prepared
from sprint.workspace.running.services import Services
from sprint.workspace.sandbox.executor import AgentRole

LOG = "services.log"
_MAX_WAIT = 300  # seconds
_QUOTED = 3000  # bytes of the output of one that does not start


@contextmanager
def launching(
    firing: Firing,
    command: process.Command,
    log_name: str,
    agent: AgentRole | None = None,
    *,
    are_needed: bool = True,
) -> Iterator[Prepared]:
    """As `Firing.launching`. The services start afresh, and their output is logged at the end."""
    wanted, launched = _wanted(firing, are_needed), None
    try:
        with firing.launching(command, log_name, agent, wanted) as launched:
            yield launched
    finally:
        if launched and wanted.by_name:
            _log(firing, wanted, launched, agent.role if agent else "gate")


def failure(firing: Firing, ending: process.Exit) -> tuple[str, str] | None:
    """If a service did not start for the last command: the reason and its output.

    The exit status cannot tell, since that of an ACP agent is its client's.
    """
    name, problem = services.failure(firing.site.path)
    if ending.stopped or name not in firing.settings.services:
        return None
    output = services.output_of(firing.site.path, name)[-_QUOTED:].decode(errors="replace")
    reason = one_line(firing.secrets.mask(f"the service {name} {problem}"), 300)
    return reason, printable(firing.secrets.mask(output)).strip()


def _wanted(firing: Firing, are_needed: bool) -> Services:
    """A job in a folder of the user's own has none. The wait ends before any time-out does."""
    settings = firing.settings
    by_name = {} if firing.site.executor.scope.is_in_place else settings.services
    wait = min(_MAX_WAIT, seconds(settings.timeout) / 2, seconds(settings.silence) / 2)
    return Services(by_name, wait, are_needed)


def _log(firing: Firing, wanted: Services, launched: Prepared, role: str) -> None:
    with firing.open_log(LOG) as log:
        for name in wanted.by_name:
            log.write(f"\n== {name}, for the {role}\n".encode())
            log.write(services.output_of(firing.site.path, name))
        for text in launched.stop_output:
            log.write(f"\n== {text}".encode(errors="replace"))
