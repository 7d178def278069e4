"""What a person can do to a sprint between firings."""

import re
from functools import partial

from sprint.backlog import editor
from sprint.backlog.model import Backlog, Item, ItemState, Key
from sprint.branch import backlog_commits, deliveries, journal, landing_log, rewording
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import read_view
from sprint.planning import budget
from sprint.remote import remote_firings
from sprint.remote.sharing import synced
from sprint.store.claims import Worker, live_claims
from sprint.store.endings import Held
from sprint.store.records import HoldKind
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import MachineError, SprintError, suggest

_ID = re.compile("[0-9a-f]{12}")


def retry(sprint: StoredSprint, name: str, answer: str, *, fresh: bool = False) -> Item:
    """Reopen an item with new attempts. The answer goes into its next prompt."""
    with synced(sprint):
        journal.repair(sprint.repo)
        view = read_view(sprint)
        item = find_item(view.backlog, name)
        if any(view.backlog.find(claim.key) is item for claim in live_claims(sprint.repo)):
            raise SprintError(f"{item.name} is running; wait for its firing to end")
        if any(record.item_id == item.key.id for record in remote_firings.running(sprint.repo)):
            raise SprintError(f"{item.name} is running in another clone; wait for it to end")
        deliveries.refuse_if_pending(sprint, item)
        landing_log.catch_up(sprint, view.branch.tip)
        if fresh:
            drop_work(sprint, item.key.id)
        _restart(sprint, item, answer)
        rewording.remember(sprint, view.backlog, item)
        try:
            backlog_commits.unpark(sprint, view, item, answer)
        except Held as held:
            raise MachineError(f"{item.name} stays parked: {held.reason}") from None
    return item


def reopen(sprint: StoredSprint, key: Key, text: str, why: str) -> bool:
    """Untick a done item, with a text for its next prompt. False if it is not done."""
    sprint.repo.assert_locked()
    view = read_view(sprint)
    if not ((item := view.backlog.find(key)) and item.state == ItemState.DONE):
        return False
    landing_log.catch_up(sprint, view.branch.tip)
    _restart(sprint, item, text)
    view = view.at(item.file)
    untick = backlog_commits.change_to(view, item.key, partial(editor.untick, lines_ticked=()))
    message = backlog_commits.message_about(item, "reopen", CommitOutcome.REOPENED, why)
    backlog_commits.edit(sprint, view, untick, message)
    return True


def drop_work(sprint: StoredSprint, item_id: str) -> None:
    """Later firings start clean. The work stays under its refs."""
    with sprint.state.changing_item(item_id) as item_record:
        item_record.fresh_from = sprint.repo.state.usage.next_firing_id()


def _restart(sprint: StoredSprint, item: Item, answer: str) -> None:
    progress = sprint.state.progress
    with sprint.state.changing_item(item.key.id) as item_record:
        item_record.restart(sprint.repo.state.usage.next_firing_id())
        item_record.note = ""
        item_record.questioned_landing = sprint.state.landings().get(item.key.id, 0)
        item_record.answers += [answer] if answer and answer not in item_record.answers else []
        progress.end_parked_streak()
        if (hold := progress.get().hold) and hold.kind == HoldKind.STREAK:
            progress.lift_hold()


def stop_firing(repo: Repository, firing_id: int) -> None:
    """Its work is kept and its item is parked, or the next firing would only begin it again."""
    with repo.lock():
        claims = [claim for claim in live_claims(repo) if claim.firing == firing_id]
        if away := next((r for r in remote_firings.running(repo) if r.id == firing_id), None):
            raise SprintError(
                f"firing {firing_id} runs on {remote_firings.host_of(away)}; stop it there"
            )
        if not claims:
            raise SprintError(f"firing {firing_id} is not running; `sprint status` shows which are")
        Worker(repo, claims[0].worker).ask_to_stop()


def pause(sprint: StoredSprint) -> None:
    with synced(sprint):
        sprint.state.progress.pause()


def resume(sprint: StoredSprint) -> None:
    """Lift every pause and hold. One whose cause is still there comes back."""
    with synced(sprint):
        is_spent = budget.hold(sprint, sprint.settings(sprint.branch()).budget)
        with sprint.state.transaction():
            if is_spent and not sprint.state.progress.get().paused:
                sprint.repo.state.usage.restart_budgets()
            sprint.state.progress.resume()
            sprint.repo.state.usage.lift_all_limits()


def find_item(backlog: Backlog, name: str) -> Item:
    """The unfinished item with this ID, this name, this line, or these words in its text."""
    wanted, items = name.casefold(), [item for item in backlog.items if item.unfinished]
    # An item's ID is its address for as long as another item has the same title.
    matches = [item for item in backlog.items if wanted in (item.key.id, item.key.address)]
    matches = matches or [item for item in backlog.items if wanted == item.name.casefold()]
    matches = matches or [
        item for item in items if name in (str(item.line), backlog.place_of(item))
    ]
    matches = matches or [item for item in items if wanted in item.title.casefold()]
    if matches and not any(item.unfinished for item in matches):
        first = matches[0]
        fix = "name an unfinished item"
        if first.state == ItemState.SKIPPED:
            fix += f", or make line {backlog.place_of(first)} an open `- [ ]` that nothing skips"
        raise SprintError(f"{first.name} is {first.state}; {fix}")
    matches = [item for item in matches if item.state == ItemState.PARKED] or matches
    if len(matches) > 1:
        ids = ", ".join(f"{item.key.id} (line {backlog.place_of(item)})" for item in matches[:10])
        raise SprintError(f"{name!r} matches several items; give one of these IDs: {ids}")
    if not matches and _ID.fullmatch(wanted):
        raise SprintError(
            f"no item has the ID {name}, so it was reworded or removed; see `sprint status`"
        )
    if not matches:
        fix = suggest(name, [item.name for item in items[:20]]) if items else "all are finished"
        raise SprintError(f"no item is called {name!r}; {fix}")
    return matches[0]
