"""Waiting for events: watchers, and the monitor of a running command."""

from pathlib import Path

from sprint.api.firing import Controls, keeping_house
from sprint.api.handle import Handle
from sprint.loops import monitor as monitors
from sprint.loops.monitor import Monitor as Monitor
from sprint.loops.watch import registry
from sprint.loops.watch.registry import summary as summary
from sprint.loops.watch.spec import condition as condition
from sprint.loops.watch.spec import normalised
from sprint.planning.readiness import is_disabled as is_disabled
from sprint.results import Watcher, WatchSpec
from sprint.settings import config
from sprint.system import process
from sprint.triggers import loop_sync
from sprint.triggers.sweep import sweep


def add(
    handle: Handle, spec: WatchSpec, directory: Path, *, force: bool = False
) -> tuple[Watcher, bool]:
    """Add a watcher. Returns it, and whether it is new."""
    sprint = handle._sprint
    watcher = registry.prepare(sprint, normalised(spec, sprint.clock(), directory, force=force))
    with loop_sync.editing(sprint):
        return registry.add(sprint.repo, watcher)


def live(handle: Handle) -> list[Watcher]:
    return registry.live(handle._sprint.repo)


def delete(handle: Handle, name: str) -> Watcher:
    with loop_sync.editing(handle._sprint):
        return registry.delete(handle._sprint.repo, name)


def check(handle: Handle, controls: Controls, *, ignore_cadence: bool) -> None:
    """Check the watchers that are due, and fire what they ask for."""
    with keeping_house(handle, controls) as controls:
        sweep(handle._sprint, controls, ignore_cadence=ignore_cadence)


def monitor(handle: Handle, controls: Controls, wanted: Monitor) -> process.Exit:
    """Run a command and turn its lines into firings. Returns how it ended."""
    sprint = handle._sprint
    config.require_agent(sprint.settings(sprint.branch()), wanted.task.agent, "--agent")
    with keeping_house(handle, controls) as controls:
        return monitors.run(sprint, controls, wanted)
