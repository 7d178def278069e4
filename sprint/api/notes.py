"""What has been said in a sprint: listing it, adding a decision, and acting on a note."""

from sprint.api.handle import Handle, explaining_errors
from sprint.branch.view import read_view_if_any
from sprint.planning import actions, notes
from sprint.report.listing import item_result
from sprint.results import ItemResult, Note, NoteKind


def listed(handle: Handle) -> list[Note]:
    """Return the notes that still count, without follow-ups that the backlog has as items."""
    titles = {item.title for item in read_view_if_any(handle._sprint).backlog.items}
    return [
        note
        for note in notes.current(handle._sprint)
        if note.kind != NoteKind.FOLLOWUP or notes.title_of(note) not in titles
    ]


@explaining_errors()
def decide(handle: Handle, text: str) -> Note:
    return actions.decide(handle._sprint, text.encode(errors="replace").decode())


@explaining_errors()
def dismiss(handle: Handle, note_id: str) -> Note:
    return actions.dismiss_note(handle._sprint, note_id)


@explaining_errors()
def accept(handle: Handle, note_id: str) -> ItemResult:
    return item_result(actions.accept_followup(handle._sprint, note_id))
