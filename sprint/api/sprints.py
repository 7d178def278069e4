"""Making, merging and dropping named sprints."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sprint.api.firing import Controls, in_thread
from sprint.api.handle import Handle, explaining_errors
from sprint.branch.view import read_view_of_any_size
from sprint.planning import named_sprints, new_sprint, notes
from sprint.remote.forge import forge_for
from sprint.report import listing
from sprint.results import FiringRecord, Idle, ItemResult, NoteKind
from sprint.system.errors import MachineError, SprintError
from sprint.system.patterns import regex
from sprint.triggers import scheduler_sync
from sprint.triggers.merge import fire_merge

_TEXT = regex(rb"^[^#\s]", re.MULTILINE)


class NewPlan(NamedTuple):
    path: str
    items: list[ItemResult]
    warnings: list[str]
    with_text: Path | None  # its first file that has more than headings


@explaining_errors()
def create(handle: Handle, name: str, plan: Path | None, *, with_request: bool) -> Handle:
    main = handle._sprint.main
    if with_request and main.repo.remote and (reason := forge_for(main).why_not_its_remote()):
        raise SprintError(f"{reason}; leave out --pr")
    return Handle(new_sprint.create(main, name, plan, with_request=with_request))


def plan_of(handle: Handle) -> NewPlan:
    """Return how the sprint's plan is read. It need not have an item."""
    view = read_view_of_any_size(handle._sprint)
    items = listing.items(view.backlog, handle._sprint)
    files = (each for each in view.documents if each.path and _TEXT.search(each.data))
    with_text = next((handle.root / each.path for each in files), None)
    return NewPlan(
        view.settings.backlog, items, [*map(handle.spelt, view.backlog.warnings)], with_text
    )


def remarks(handle: Handle) -> list[str]:
    """Return what the user may not expect of a sprint that they have just made."""
    return new_sprint.remarks(handle._sprint)


def followups(handle: Handle) -> int:
    """Return how many of the sprint's follow-ups are neither accepted nor dismissed."""
    return sum(note.kind == NoteKind.FOLLOWUP for note in notes.of_firings(handle._sprint, 0))


def live(handle: Handle) -> list[Handle]:
    """Return the repository's sprints that have not ended, with the main one first."""
    return [*map(Handle, handle._sprint.all_live())]


def find(handle: Handle, name: str) -> Handle:
    return Handle(named_sprints.select(handle._sprint.main, name))


def merge(
    handle: Handle, controls: Controls, *, squash: bool, subject: str, force: bool
) -> FiringRecord:
    """Merge the sprint into its base, through the gate. Returns the last firing for that."""
    action = partial(fire_merge, squash=squash, subject=subject, force=force)
    if isinstance(result := in_thread(handle, controls, action), Idle):
        raise MachineError(f"{handle.name} is not merged: {result.reason}")
    return result


@explaining_errors()
def drop(handle: Handle) -> None:
    named_sprints.drop(handle._sprint)
    scheduler_sync.sync_if_needed(handle._sprint)
