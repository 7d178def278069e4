"""What a person can do to a sprint between firings."""

from sprint.backlog.model import Backlog, Item, ItemState
from sprint.branch import add_items, backlog_commits, deliveries, journal, landing_log, rewording
from sprint.branch.view import View, read_view, read_view_of_any_size
from sprint.planning import budget, last_steps, named_sprints, notes, reopening
from sprint.planning.notes import Note, NoteKind
from sprint.remote import remote_firings
from sprint.remote.sharing import synced
from sprint.store.claims import Worker, live_claims, own_claims
from sprint.store.endings import Held
from sprint.store.records import HoldKind
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import MachineError, SprintError, suggest
from sprint.system.patterns import regex

MAX_TEXT = 20_000
_ID = regex("[0-9a-f]{12}")


def retry(sprint: StoredSprint, name: str, answer: str, *, fresh: bool = False) -> Item:
    """Reopen an item with new attempts. The answer goes into its next prompt."""
    with synced(sprint):
        journal.repair(sprint.repo)
        view = read_view(sprint)
        item = find_item(view.backlog, name)
        if any(view.backlog.find(claim.key) is item for claim in own_claims(sprint)):
            raise SprintError(f"{item.name} is running; wait for its firing to end")
        if any(record.item_id == item.key.id for record in remote_firings.of(sprint)):
            raise SprintError(f"{item.name} is running in another clone; wait for it to end")
        deliveries.refuse_if_pending(sprint, item)
        landing_log.catch_up(sprint, view.branch.tip)
        if fresh:
            drop_work(sprint, item.key.id)
        if answer:
            with sprint.state.transaction():
                notes.take_as_answer(sprint, item, answer)
                _keep_text(sprint, item, answer)
        _unpark(sprint, view, item, answer)
    return item


def tell(sprint: StoredSprint, name: str, text: str) -> Item:
    """Give an item a text for its agent, in whatever state it is. Returns the item as it was."""
    text = _checked(text)
    with synced(sprint):
        journal.repair(sprint.repo)
        view = read_view(sprint)
        item = find_item(view.backlog, name, or_done=True)
        landing_log.catch_up(sprint, view.branch.tip)
        with sprint.state.transaction():
            notes.take_as_answer(sprint, item, text)
            _keep_text(sprint, item, text)
        if item.state == ItemState.PARKED:
            _unpark(sprint, view, item, text)
        elif item.state == ItemState.DONE:
            reopening.untick_requested(sprint, view)
        else:
            rewording.remember(sprint, view.backlog, item)
    return item


def _keep_text(sprint: StoredSprint, item: Item, text: str) -> None:
    """Store the text, and the wish to reopen an item that is parked, done or delivered."""
    with sprint.state.changing_item(item.key.id) as item_record:
        item_record.answers += [text]
        item_record.told_before = sprint.repo.state.usage.next_firing_id()
        if item.state in (ItemState.DONE, ItemState.PARKED) or deliveries.is_open(item_record):
            item_record.reopen = text


def drop_work(sprint: StoredSprint, item_id: str) -> None:
    """Later firings start clean. The work stays under its refs."""
    with sprint.state.changing_item(item_id) as item_record:
        item_record.fresh_from = sprint.repo.state.usage.next_firing_id()


def _unpark(sprint: StoredSprint, view: View, item: Item, answer: str) -> None:
    progress = sprint.state.progress
    with sprint.state.transaction():
        reopening.restart(sprint, item.key.id)
        progress.end_parked_streak()
        if (hold := progress.get().hold) and hold.kind == HoldKind.STREAK:
            progress.lift_hold()
    rewording.remember(sprint, view.backlog, item)
    try:
        backlog_commits.unpark(sprint, view, item, answer)
    except Held as held:
        raise MachineError(f"{item.name} stays parked: {held.reason}") from None
    finally:
        with sprint.state.changing_item(item.key.id) as item_record:
            item_record.reopen = ""


def decide(sprint: StoredSprint, text: str) -> Note:
    with synced(sprint):
        named_sprints.refuse_ended(sprint)
        return notes.decide(sprint, _checked(text))


def dismiss_note(sprint: StoredSprint, note_id: str) -> Note:
    with synced(sprint):
        running = {record.item_id for record in sprint.state.running_firings()}
        notes.dismiss(sprint, note := notes.find(sprint, note_id))
        if note.firing is None and note.item_id not in running:
            with sprint.state.changing_item(note.item_id) as item_record:  # it may be unheard
                item_record.answers = [x for x in item_record.answers if x != notes.own_words(note)]
    return note


def accept_followup(sprint: StoredSprint, note_id: str) -> Item:
    """Add a follow-up to the backlog, as one line that can close no issue."""
    with synced(sprint):
        note = notes.find(sprint, note_id)
        if note.kind != NoteKind.FOLLOWUP:
            raise SprintError(f"{note_id} is a {note.kind}; only a follow-up can be accepted")
        (title,) = add_items.titles([notes.title_of(note)])
        items = read_view_of_any_size(sprint).backlog.items
        known = [item for item in items if item.title == title]
        item, *_ = known or add_items.add(sprint, [title])
        notes.dismiss(sprint, note)
    return item


def _checked(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_TEXT:
        raise SprintError(f"give a text of 1 to {MAX_TEXT:,} characters; put more in a file")
    return text.strip()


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
        named_sprints.refuse_ended(sprint)
        sprint.state.progress.pause()


def resume(sprint: StoredSprint) -> None:
    """Lift every pause and hold. One whose cause is still there comes back."""
    with synced(sprint):
        accounts = budget.shared_accounts(sprint, sprint.settings(sprint.branch()).budget)
        is_spent = any(account.spent for account in accounts)
        with sprint.state.transaction():
            if is_spent and not sprint.state.progress.get().paused:
                sprint.repo.state.usage.restart_budgets()
            sprint.state.progress.resume()
            if sprint.key:
                drop_work(sprint, last_steps.UPDATE.id)  # which gives it new tries
            sprint.repo.state.usage.lift_all_limits()


def find_item(backlog: Backlog, name: str, *, or_done: bool = False) -> Item:
    """The unfinished item with this ID, this name, this line, or these words in its text."""
    wanted = name.casefold()
    items = [i for i in backlog.items if i.unfinished or (or_done and i.state == ItemState.DONE)]
    # An item's ID is its address for as long as another item has the same title.
    matches = [item for item in backlog.items if wanted in (item.key.id, item.key.address)]
    matches = matches or [item for item in backlog.items if wanted == item.name.casefold()]
    matches = matches or [
        item for item in items if name in (str(item.line), backlog.place_of(item))
    ]
    matches = matches or [item for item in items if wanted in item.title.casefold()]
    if matches and not any(item in items for item in matches):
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
