"""Keeping up with the landings and firing IDs in the branch's log."""

from sprint.branch import trailers
from sprint.store.project import Project


def catch_up(project: Project, tip: str) -> None:
    """Read only the commits that are new, unless history has been rewritten."""
    scanned = project.state.standing().scanned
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
    with project.state.changing() as standing:
        if afresh:
            project.state.forget_landings()
        rejections: dict[str, str] = {}
        for entry in log:
            found = trailers.parse(entry)
            standing.highest_id = max(standing.highest_id, trailers.firing_id(found) or 0)
            _take(project, entry.partition("\n")[0], found, rejections)
        standing.scanned = tip
        for item_id, reason in rejections.items():
            with project.state.changing_item(item_id) as memory:
                memory.answers += [reason] * (reason not in memory.answers)


def _take(project: Project, commit: str, found: dict[str, str], rejections: dict[str, str]) -> None:
    item_id, number = found.get(trailers.ITEM_ID, ""), trailers.firing_id(found) or 0
    if item_id and found.get(trailers.OUTCOME) == "landed":
        project.state.save_landing(item_id, number, commit)
        rejections.pop(item_id, None)
    elif item_id and found.get(trailers.OUTCOME) == "rejected":
        project.state.forget_landings(item_id)
        project.state.save_landing(f"rejection-{number}", number, commit)  # for recovery
        rejections[item_id] = (
            f"I rejected an earlier landing of this (`git show {commit[:12]}` shows its revert): "
            + found.get(trailers.REASON, "")
        )
