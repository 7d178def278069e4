"""What a fleet's worker does in its own clone. Nothing here knows Temporal."""

from datetime import datetime

from sprint.api import firing
from sprint.api.firing import Controls
from sprint.api.handle import Handle
from sprint.branch.view import read_view
from sprint.firing.recover import recover, write_off
from sprint.notify.heartbeat import pinging
from sprint.planning import holds, named_sprints, schedule_end
from sprint.planning.next_step import update_and_plan
from sprint.planning.readiness import ready_items
from sprint.remote import remote_firings, sharing
from sprint.results import Idle, Schedule, SprintState
from sprint.settings.message_kinds import MessageKind
from sprint.store.claims import own_claims
from sprint.system.errors import MachineError, SprintError
from sprint.triggers import scheduler_sync
from sprint.triggers.housekeeping import errors_only_to_inbox, errors_to_inbox

_MAX_LISTED = 500


def name(handle: Handle) -> str:
    """Return the name that every clone of the remote gives the fleet."""
    remote = handle._sprint.repo.state.remote.get()
    if not handle._sprint.repo.remote:
        raise SprintError("a fleet shares a git remote; run `sprint init --remote origin` first")
    if not remote.shared_name:
        raise MachineError(remote.unreachable)
    return "-".join(filter(None, ("sprint", remote.shared_name, handle._sprint.key)))


def workers(handle: Handle) -> int:
    """Return the `workers` setting. This fails if the backlog cannot be read."""
    return read_view(handle._sprint).settings.workers


def record(handle: Handle, *, is_running: bool) -> None:
    with sharing.synced(handle._sprint):
        handle._sprint.state.progress.set_fleet(is_running=is_running)


def can_build(handle: Handle) -> bool:
    sprint = handle._sprint
    with errors_only_to_inbox(sprint.repo), sharing.synced(sprint):
        named_sprints.end_merged(sprint)
        if named_sprints.idle_if_ended(sprint):
            return True  # it must still take the scheduled run that deletes the Schedule
        upcoming = update_and_plan(sprint, read_view(sprint))
        scheduler_sync.sync_if_needed(sprint)
        return not (isinstance(upcoming, Idle) and is_local_problem(handle, upcoming))
    return False


def is_local_problem(handle: Handle, idle: Idle) -> bool:
    is_local = idle.hold and idle.hold.kind in holds.OF_ONE_MACHINE
    return bool(is_local or handle.remote_trouble)


def list_ready(handle: Handle, since: datetime) -> tuple[Idle | None, list[str]]:
    """Return why nothing can start here, if so, and the IDs of the ready items."""
    sprint = handle._sprint
    with errors_to_inbox(sprint.repo, sprint.key), pinging(sprint), sharing.synced(sprint):
        recover(sprint)
        named_sprints.end_merged(sprint)
        if ended := named_sprints.idle_if_ended(sprint):
            return ended, []
        upcoming = update_and_plan(sprint, read_view(sprint))
        scheduler_sync.sync_if_needed(sprint)
        why = schedule_end.why_over(sprint, Schedule("", since))
        if why and not handle.is_all_clear:
            sprint.announce(MessageKind.SCHEDULE_ENDED, why, share=True)
            return Idle(SprintState.IDLE, why), []
        ready = ready_items(sprint, read_view(sprint), own_claims(sprint))
        ids = [item.key.id for item in ready][:_MAX_LISTED]
        if isinstance(upcoming, Idle):
            return upcoming, ids
        return None, ids or [upcoming.key.id]  # the audit, which is no item


def build(handle: Handle, item_id: str, is_retry: bool, controls: Controls) -> Idle | None:
    """Fire the item. Returns why it could not be fired, if it could not."""
    if ended := named_sprints.idle_if_ended(handle._sprint):
        return ended
    sprint = handle._sprint
    with errors_to_inbox(sprint.repo, sprint.key):
        if is_retry:  # the worker that had it has stopped sending heartbeats
            with sharing.synced(sprint):
                for running in remote_firings.of(sprint):
                    if running.item_id == item_id:
                        write_off(sprint, running)
        result = firing.fire(handle, controls, item_id)
    return result if isinstance(result, Idle) else None
