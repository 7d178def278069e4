"""Opening a done item again, so that its agent can correct it on top of later work.

The wish is stored with the item first. So the next firing carries it out if this process cannot.
"""

from functools import partial

from sprint.backlog import editor
from sprint.backlog.model import Item, ItemState
from sprint.branch import backlog_commits, deliveries
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_view
from sprint.planning import all_clear, parking
from sprint.store.endings import Held, Protected
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring


def requested(sprint: StoredSprint, view: View) -> list[Item]:
    """The done items that are still to be reopened."""
    wanted = sprint.state.items(having="reopen")
    return [item for item in view.backlog.in_state(ItemState.DONE) if item.key.id in wanted]


def untick_requested(sprint: StoredSprint, view: View) -> View:
    sprint.repo.assert_locked()
    with ignoring("the wish stays in the database until the backlog can be edited", Held):
        for item_id, item_record in sprint.state.items(having="reopen").items():
            if deliveries.is_open(item_record):
                continue
            if (item := view.backlog.with_id(item_id)) and item.state == ItemState.DONE:
                restart(sprint, item_id)
                view = _untick(sprint, view.at(item.file), item, item_record.reopen)
                all_clear.withdraw(sprint, view.backlog)
            elif item and item.state == ItemState.PARKED:  # `tell` was killed before it did this
                restart(sprint, item_id)
                view = backlog_commits.unpark(sprint, view, item, item_record.reopen)
            with sprint.state.transaction():
                if item and item_record.park_after_reopening:
                    parking.park(sprint, item_id, item.name, item_record.reopen)
                    view = read_view(sprint, view.settings)
                with sprint.state.changing_item(item_id) as changed:
                    changed.reopen, changed.park_after_reopening = "", False
    return view


def restart(sprint: StoredSprint, item_id: str) -> None:
    """Give the item new attempts, and let it land again if it has landed before."""
    with sprint.state.changing_item(item_id) as item_record:
        item_record.restart(sprint.repo.state.usage.next_firing_id())
        item_record.note = ""
        item_record.questioned_landing = sprint.state.landings().get(item_id, 0)


def _untick(sprint: StoredSprint, view: View, item: Item, why: str) -> View:
    change = backlog_commits.change_to(view, item.key, partial(editor.untick, lines_ticked=()))
    message = backlog_commits.message_about(item, "reopen", CommitOutcome.REOPENED, why)
    try:
        backlog_commits.edit(sprint, view, change, message)
        is_written = True
    except Protected:
        is_written = False
    with sprint.state.changing_item(item.key.id) as item_record:
        deliveries.forget_request(item_record)
        item_record.is_unticked = not is_written
    return read_view(sprint, view.settings)
