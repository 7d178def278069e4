"""Keeping up with the landings and firing IDs in the branch's log."""

import re

from sprint.branch import trailers
from sprint.branch.trailers import CommitOutcome
from sprint.store.project import Project
from sprint.store.records import FiringRecord


def catch_up(project: Project, tip: str) -> None:
    """Read only the commits that are new, unless history has been rewritten."""
    scanned = project.state.progress.get().scanned
    if scanned == tip:
        return
    afresh = not (scanned and project.git.contains(tip, scanned))
    log = project.git.fields(
        "log",
        "-z",
        "--reverse",
        "--no-show-signature",
        "--basic-regexp",
        f"--grep=^{trailers.FIRING}:",
        f"--format=%H%n{trailers.FORMAT}",
        tip if afresh else f"{scanned}..{tip}",
        "--",
    )
    with project.state.transaction():
        if afresh:
            project.state.forget_landings()
        rejections: dict[str, str] = {}
        highest_id = _highest_outside_the_log(project) if afresh else 0
        for entry in log:
            found = trailers.parse(entry)
            highest_id = max(highest_id, trailers.firing_id(found) or 0)
            _take(project, entry.partition("\n")[0], found, rejections)
        project.state.progress.use_firing_id(highest_id)
        project.state.progress.mark_scanned(tip)
        for item_id, reason in rejections.items():
            with project.state.changing_item(item_id) as item_record:
                item_record.answers += [reason] * (reason not in item_record.answers)


def record_landing(project: Project, record: FiringRecord, parent: str) -> None:
    """Take in a landing that was just made, which spares the next firing a search of the log."""
    if record.commit and not record.reverts and project.state.progress.get().scanned == parent:
        project.state.progress.mark_scanned(record.commit)
        project.state.save_landing(record.item_id, record.id, record.commit)


def _highest_outside_the_log(project: Project) -> int:
    """If the database was lost, only their work and logs tell of the firings that did not land."""
    kept = project.git("for-each-ref", "--format=%(refname:lstrip=-1)", "refs/sprint/work").split()
    names = [*kept, *(folder.name for folder in project.directory.glob("logs/*"))]
    return max((int(name) for name in names if re.fullmatch("[0-9]{1,15}", name)), default=0)


def _take(project: Project, commit: str, found: dict[str, str], rejections: dict[str, str]) -> None:
    item_id, number = found.get(trailers.ITEM_ID, ""), trailers.firing_id(found) or 0
    if item_id and found.get(trailers.OUTCOME) == CommitOutcome.LANDED:
        project.state.save_landing(item_id, number, commit)
        rejections.pop(item_id, None)
    elif item_id and found.get(trailers.OUTCOME) == CommitOutcome.REJECTED:
        project.state.forget_landings(item_id)
        project.state.save_landing(f"rejection-{number}", number, commit)  # for recovery
        rejections[item_id] = (
            f"I rejected an earlier landing of this (`git show {commit[:12]}` shows its revert): "
            + found.get(trailers.REASON, "")
        )
