"""Keeping up with the landings and firing IDs in the branch's log."""

import re

from sprint.branch import trailers
from sprint.branch.trailers import CommitOutcome
from sprint.store.records import FiringRecord
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint


def catch_up(sprint: StoredSprint, tip: str) -> None:
    """Read only the commits that are new, unless history has been rewritten."""
    scanned = sprint.state.progress.get().scanned
    if scanned == tip:
        return
    afresh = not (scanned and sprint.git.contains(tip, scanned))
    commits = tip if afresh else f"{scanned}..{tip}"
    layout = ("-z", "--reverse", "--no-show-signature", f"--format=%H%n{trailers.FORMAT}")
    of_firings = ("--basic-regexp", f"--grep=^{trailers.FIRING}:")
    log = sprint.git.fields("log", *layout, *of_firings, commits, "--")
    with sprint.state.transaction():
        if afresh:
            sprint.state.forget_landings()
        rejections: dict[str, str] = {}
        highest_id = _highest_outside_the_log(sprint.repo) if afresh else 0
        for entry in log:
            found = trailers.parse(entry)
            highest_id = max(highest_id, trailers.firing_id(found) or 0)
            if found.get(trailers.NAME, "") == sprint.name:
                _take(sprint, entry.partition("\n")[0], found, rejections)
        sprint.repo.state.usage.use_firing_id(highest_id)
        sprint.state.progress.mark_scanned(tip)
        for item_id, reason in rejections.items():
            with sprint.state.changing_item(item_id) as item_record:
                item_record.answers += [reason] * (reason not in item_record.answers)


def record_landing(sprint: StoredSprint, record: FiringRecord, parent: str) -> None:
    """Take in a landing that was just made, which spares the next firing a search of the log."""
    if record.commit and not record.reverts and sprint.state.progress.get().scanned == parent:
        sprint.state.progress.mark_scanned(record.commit)
        sprint.state.save_landing(record.item_id, record.id, record.commit)


def _highest_outside_the_log(repo: Repository) -> int:
    """If the database was lost, only their work and logs tell of the firings that did not land."""
    kept = repo.git("for-each-ref", "--format=%(refname:lstrip=-1)", "refs/sprint/work").split()
    names = [*kept, *(folder.name for folder in repo.directory.glob("logs/*"))]
    return max((int(name) for name in names if re.fullmatch("[0-9]{1,15}", name)), default=0)


def _take(
    sprint: StoredSprint, commit: str, found: dict[str, str], rejections: dict[str, str]
) -> None:
    item_id, number = found.get(trailers.ITEM_ID, ""), trailers.firing_id(found) or 0
    if item_id and found.get(trailers.OUTCOME) in (CommitOutcome.LANDED, CommitOutcome.JOINED):
        sprint.state.save_landing(item_id, number, commit)
        rejections.pop(item_id, None)
    elif item_id and found.get(trailers.OUTCOME) == CommitOutcome.REJECTED:
        sprint.state.forget_landings(item_id)
        sprint.state.save_landing(f"rejection-{number}", number, commit)  # for recovery
        rejections[item_id] = (
            f"I rejected an earlier landing of this (`git show {commit[:12]}` shows its revert): "
            + found.get(trailers.REASON, "")
        )
