"""Parking the items that need a person."""

from sprint.backlog.model import Item, ItemState
from sprint.branch import backlog_commits, index, landing_log
from sprint.branch.documents import entry_at
from sprint.branch.view import View, read_view
from sprint.planning import holds
from sprint.settings.message_kinds import MessageKind
from sprint.store.endings import Held
from sprint.store.records import FiringRecord, Hold, HoldKind
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import suggest

MAX_PARKED_IN_A_ROW = 3


def park(sprint: StoredSprint, item_id: str, name: str, note: str) -> None:
    """Park an item in the database. `write_notes` puts the note in the backlog later."""
    sprint.repo.assert_locked()
    with sprint.state.changing_item(item_id) as item_record:
        item_record.note = note
        item_record.restart(sprint.repo.state.usage.next_firing_id())
        sprint.announce(MessageKind.PARKED, f"{name} is parked: {note}")


def note_of(record: FiringRecord, reason: str) -> str:
    return f"{reason} (firing {record.id})"


def write_notes(sprint: StoredSprint, view: View) -> View:
    sprint.repo.assert_locked()
    for item_id, note in sprint.state.unwritten_notes().items():
        with ignoring("the note stays in the database until the backlog can be edited", Held):
            if item := view.backlog.with_id(item_id):
                view = backlog_commits.park(sprint, view, item, note)
            with sprint.state.changing_item(item_id) as item_record:
                item_record.note = ""
            view = read_view(sprint, view.settings)
    return view


def reasons_to_park(sprint: StoredSprint, view: View) -> dict[str, str]:
    """By item ID, why an open item must not be built until a person has looked at it."""
    first_firing, landings = sprint.state.progress.get().first_firing, sprint.state.landings()
    found, originals = {}, _copied_plans(sprint, view)
    for item in (item for item in view.backlog.items if item.is_wanted):
        landing = landings.get(item.key.id, -1)
        if landing >= first_firing and not _may_land_again(sprint, item, landing):
            found[item.key.id] = (
                f"It landed in firing {landing} and is open again, by a revert or because an old "
                "copy of this file was saved. Tick it, or delete this line to build it again."
            )
        elif item.file in originals:
            found[item.key.id] = (
                f"This new plan has the same items as {originals[item.file]}, which git may have "
                "restored after a rename. Delete one of the two, or this line to build it twice."
            )
        elif item.agent and item.agent not in view.settings.profiles:
            fix = suggest(item.agent, view.settings.profiles)
            found[item.key.id] = f"No agent is called {item.agent!r}; {fix}"
    return found


def _copied_plans(sprint: StoredSprint, view: View) -> dict[str, str]:
    """For each uncommitted plan with the same items as a committed one, the name of that one."""
    if not view.rules.is_folder:
        return {}
    titles: dict[str, list[str]] = {}
    for item in view.backlog.items:
        titles.setdefault(item.file, []).append(item.title)
    plans = [each for each in view.documents if each.path and each.name in titles]
    if len({tuple(titles[each.name]) for each in plans}) == len(plans):
        return {}
    new = [p.name for p in plans if not entry_at(sprint.repo.root, view.branch.tip, p.path)]
    committed = {tuple(titles[each.name]): each.name for each in plans if each.name not in new}
    return {name: original for name in new if (original := committed.get(tuple(titles[name])))}


def park_doubtful_items(sprint: StoredSprint, view: View) -> View:
    if not reasons_to_park(sprint, view):
        return view
    view = _second_look(sprint, view)
    reasons = reasons_to_park(sprint, view)
    for item in (item for item in view.backlog.items if item.key.id in reasons):
        with sprint.state.transaction():
            park(sprint, item.key.id, item.name, reasons[item.key.id])
            with sprint.state.changing_item(item.key.id) as item_record:
                item_record.questioned_landing = sprint.state.landings().get(item.key.id, 0)
    return read_view(sprint, view.settings)


def hold_after_streak(sprint: StoredSprint, view: View) -> None:
    if sprint.state.progress.get().parked_in_a_row < MAX_PARKED_IN_A_ROW:
        return
    reason = (
        f"{MAX_PARKED_IN_A_ROW} items in a row were parked after failing, so the cause may be "
        "common to all; read `sprint log`, then run `sprint resume`"
    )
    with sprint.state.transaction():
        sprint.state.progress.end_parked_streak()
        if view.backlog.in_state(ItemState.OPEN):
            holds.place(sprint, Hold(HoldKind.STREAK, reason))


def _second_look(sprint: StoredSprint, view: View) -> View:
    """`git reset` and `git switch` write the files first, so a landed item may only seem open."""
    if view.branch.checkout:
        index.wait_for_git(view.branch.checkout)
    view = read_view(sprint, view.settings)
    landing_log.catch_up(sprint, view.branch.tip)
    return view


def _may_land_again(sprint: StoredSprint, item: Item, landing: int) -> bool:
    """Whether the user was asked already, or its delivery has just arrived and will be ticked."""
    item_record = sprint.state.item(item.key.id)
    return item_record.questioned_landing == landing or bool(item_record.request)
