"""What the next firing would be told, without calling an agent."""

from typing import NamedTuple

from sprint.api.handle import Handle
from sprint.branch import landing_log
from sprint.branch.view import read_view, read_view_without_backlog
from sprint.loops import registry
from sprint.loops.choose import task_of
from sprint.planning import parking, readiness
from sprint.planning.assignment import assign_item
from sprint.results import Idle
from sprint.store.claims import own_claims
from sprint.tasks.item import ItemTask


class Preview(NamedTuple):
    idle: Idle | None  # why it would not fire now
    heading: str = ""
    prompt: str = ""


def of_item(handle: Handle, item_id: str) -> Preview:
    """Preview the item with this ID, or else the top ready one."""
    sprint = handle._sprint
    view = read_view(sprint)
    with sprint.repo.lock():
        landing_log.catch_up(sprint, view.branch.tip)
    live = own_claims(sprint)
    to_park = parking.reasons_to_park(sprint, view)
    upcoming = readiness.next_item(sprint, view, live)
    idle = upcoming if isinstance(upcoming, Idle) else None
    for item in readiness.ready_items(sprint, view, live):
        if item_id in ("", item.key.id) and item.key.id not in to_park:
            task = ItemTask(sprint, assign_item(sprint, view, item))
            return Preview(idle, *task.preview(sprint.repo.state.usage.next_firing_id()))
    return Preview(idle)


def of_loop(handle: Handle, name: str) -> Preview:
    sprint = handle._sprint
    view = read_view_without_backlog(sprint)
    loop = registry.find(sprint, name)
    task = task_of(sprint, view, loop, registry.current_spec(view.settings, loop) or loop.spec)
    return Preview(None, *task.preview(sprint.repo.state.usage.next_firing_id()))
