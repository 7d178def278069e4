"""What the page opens with: the sprint's state, and what needs the reader."""

from dataclasses import dataclass

from sprint.backlog.model import Item
from sprint.report import listing, needs
from sprint.report.status import read_status
from sprint.results import Need, Status
from sprint.store.project import Project
from sprint.store.records import SprintState
from sprint.system.errors import SprintError


@dataclass(frozen=True)
class Opening:
    status: Status | None  # only the repository where the sprint runs knows it
    needs: list[Need]


def read(project: Project | None, parked: list[Item]) -> Opening:
    """`parked` comes from the committed backlog, which is all that a bare clone has."""
    answers = [needs.answer(listing.item_result(item)) for item in parked]
    if not project:
        return Opening(None, answers)
    try:
        status = read_status(project)
    except SprintError as error:
        return Opening(None, [Need(str(error), "sprint doctor"), *answers])
    return Opening(status, [*status.needs, *_to_go_on(status)])


def _to_go_on(status: Status) -> list[Need]:
    if status.state == SprintState.STALLED and not status.needs:
        return [Need("see what the items wait for", "sprint list")]
    if status.state == SprintState.HELD and status.hold and not status.hold.until:
        return [Need("once the cause of the hold is gone, go on", "sprint run")]
    is_unfinished = status.state in (SprintState.READY, SprintState.HELD)
    if is_unfinished and not (status.schedule or status.fleet):
        return [Need("items are left, and nothing is scheduled", "sprint start")]
    return []
