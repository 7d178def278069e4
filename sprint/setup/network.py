"""Closing the sandbox's network, with a list of the hosts that `setup` needs."""

from msgspec.structs import replace

from sprint.branch.view import read_view_without_backlog
from sprint.doctor import trials
from sprint.firing.context import Firing
from sprint.firing.prepare import install, open_workspace
from sprint.setup import initialise
from sprint.store.endings import Ending
from sprint.store.stored_sprint import StoredSprint
from sprint.system import files
from sprint.system.errors import SprintError
from sprint.workspace.sandbox import refusals

_FOLDER = "network"  # in the pool; its workspace has a cache of its own, which starts empty


def close(sprint: StoredSprint) -> None:
    """Run `setup` with every public host allowed, and save the list of those that it used."""
    settings = sprint.repo.last_settings
    listed = settings.sandbox.network or ()
    if settings.sandbox.command:
        raise SprintError("--network has no effect on `sandbox.command`; remove that first")
    sandbox = replace(settings.sandbox, enabled=True, network=(*listed, "*"))
    view = read_view_without_backlog(sprint, replace(settings, sandbox=sandbox))
    with trials.trial(sprint, view, f"{_FOLDER}/setup") as firing:
        if not firing:
            raise SprintError("`sprint doctor` is running; try again after it")
        files.remove(sprint.repo.pool / _FOLDER)
        _run_setup(firing)
    files.remove(sprint.repo.pool / _FOLDER)
    hosts = [*dict.fromkeys((*listed, *firing.reached_hosts))]
    initialise.set_up(sprint, None, {"sandbox": True, "network": hosts})


def _run_setup(firing: Firing) -> None:
    tip = firing.assignment.view.branch.tip
    try:
        open_workspace(firing)
        firing.workspace.check_out(tip, ())
        install(firing, tip)
    except Ending as failure:
        advice = refusals.advice_on_hosts([*firing.refused_hosts])
        where = f"; the output is in {firing.logs / 'gate.log'}" if failure.output else ""
        raise SprintError(f"the network stays as it was: {failure.reason}{advice}{where}") from None
