"""Keeping up with the landings and firing IDs in the branch's log."""

from sprint.firing import trailers
from sprint.project import Project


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
    landings, highest = [], 0
    for entry in log:
        found = trailers.parse(entry)
        number = trailers.firing_id(found) or 0
        highest = max(highest, number)
        if found.get(trailers.OUTCOME) == "landed" and trailers.ITEM_ID in found:
            landings.append((found[trailers.ITEM_ID], number, entry.partition("\n")[0]))
    with project.state.changing() as standing:
        project.state.save_landings(landings, afresh=afresh)
        standing.scanned, standing.highest_id = tip, max(standing.highest_id, highest)
