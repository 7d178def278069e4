"""A hook refuses a commit's message: whether that stops this task or the whole sprint."""

import copy
from collections.abc import Iterator

from msgspec.structs import replace

from sprint.backlog.model import Item, ItemState
from sprint.branch import trailers
from sprint.firing.context import Firing
from sprint.firing.gate import hooks
from sprint.planning.assignment import assign_item
from sprint.store.endings import Ending, Held, Parked
from sprint.store.records import HoldKind, TaskKind
from sprint.system.text import one_line

_EXAMPLE = 'subject = "APP-1 {{ text }}"'
_PLAIN_MESSAGE = "chore: try the hooks"
_SAMPLE = 5  # of the next items, and as many of the shortest


def ending(firing: Firing, refusal: hooks.MessageRefused) -> Ending:
    """Park the task, or hold the sprint if the hook refuses the other items' subjects too."""
    reason = f"hook refuses the commit subject {one_line(refusal.subject, 80)!r}"
    if firing.record.kind == TaskKind.MERGE:
        return Parked(f"A {reason}; give another with `merge -m SUBJECT`", refusal.output)
    if firing.record.kind != TaskKind.ITEM:
        return Parked(f"A {reason}; change the hook so that it accepts this one", refusal.output)
    if any(hooks.accepts(firing, message) for message in _other_messages(firing)):
        return Parked(f"A {reason}; reword the item, or change `subject`", refusal.output)
    advice = f"set `subject` in sprint.toml to a form that it takes, such as {_EXAMPLE}"
    log = f"`sprint log {firing.record.id}` has its output"
    reason = f"a {reason} and every other that was tried; {advice} ({log})"
    return Held(HoldKind.BASELINE, reason, refusal.output)


def _other_messages(firing: Firing) -> Iterator[str]:
    """Yield the messages that other items would land with, or a plain one if there are none."""
    items = _other_items(firing)
    if not items:
        yield _PLAIN_MESSAGE
    without_proposal = copy.copy(firing)
    without_proposal.record = replace(firing.record, subject="")
    for item in items:
        assignment = assign_item(firing.sprint, firing.assignment.view, item)
        task = type(firing.task)(firing.sprint, assignment)
        yield trailers.split(task.commit_message(without_proposal))[0]


def _other_items(firing: Firing) -> list[Item]:
    backlog = firing.assignment.view.backlog
    own = backlog.find(firing.assignment.key)
    wanted = [item for item in backlog.items if item.is_wanted and item is not own]
    shortest = sorted([*wanted, *backlog.in_state(ItemState.DONE)], key=lambda i: len(i.title))
    return [*{item.key: item for item in (*wanted[:_SAMPLE], *shortest[:_SAMPLE])}.values()]
