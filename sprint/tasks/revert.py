"""Rejecting a landing: a firing whose work is that commit backwards, and which unticks."""

import tempfile
from pathlib import Path

from sprint.backlog.model import Item
from sprint.branch import landing_log, trailers
from sprint.branch.view import View, entry_at, look
from sprint.firing.task import Errand, Undo
from sprint.planning import holds
from sprint.planning.readiness import Idle, Plan, plan_for
from sprint.settings.loop_spec import LoopSpec
from sprint.store.claims import live_claims
from sprint.store.project import Project
from sprint.system.errors import SprintError
from sprint.system.git import literal


def choose(project: Project, firing_id: int, why: str) -> Plan | Idle:
    """A person asked for it, so neither a pause nor a hold stands in its way."""
    if hold := holds.for_remote(project.state.standing()):
        return Idle("held", hold.reason, hold)
    view = look(project)
    if view.settings.land == "pr":
        raise SprintError('with land = "pr", close the pull request, or revert it on the forge')
    landing_log.catch_up(project, view.branch.tip)
    commit, found = _landing(project, view, firing_id)
    item, name = item_of(view, found.get(trailers.ITEM_ID, "")), found.get(trailers.ITEM, "")
    undo = Undo(
        firing_id,
        commit,
        name,
        found.get(trailers.ITEM_ID, ""),
        item.key if item else None,
        _ticked_lines(project, view, commit),
        _backwards(project, view, commit),
        why,
    )
    errand = Errand(f"reject-{firing_id}", LoopSpec(f"reject {name}"), undo=undo)
    if any(claim.loop == errand.id for claim in live_claims(project)):
        raise SprintError(f"firing {firing_id} is being rejected already; see `sprint status`")
    hold = holds.for_busy(view.branch) or holds.for_full_disk(project)
    return Idle("held", hold.reason, hold) if hold else plan_for(project, view, errand)


def item_of(view: View, item_id: str) -> Item | None:
    return next((item for item in view.backlog.items if item.key.id == item_id), None)


def rejection_of(project: Project, view: View, firing_id: int) -> str:
    return "".join(_commits_with(project, view, trailers.REVERTS, firing_id))[:8]


def _commits_with(
    project: Project, view: View, trailer: str, number: int
) -> dict[str, dict[str, str]]:
    options = ("-z", "--no-show-signature", "--basic-regexp", f"--grep=^{trailer}: {number}$")
    log = project.git.fields(
        "log", *options, f"--format=%H%n{trailers.FORMAT}", view.branch.tip, "--"
    )
    return {entry.partition("\n")[0]: trailers.parse(entry) for entry in log}


def _landing(project: Project, view: View, firing_id: int) -> tuple[str, dict[str, str]]:
    if commit := rejection_of(project, view, firing_id):
        raise SprintError(f"firing {firing_id} is rejected already, by commit {commit}")
    for commit, found in _commits_with(project, view, trailers.FIRING, firing_id).items():
        if found.get(trailers.OUTCOME) == "landed":
            return commit, found
    raise SprintError(
        f"firing {firing_id} has no landing on {view.branch.name}; `sprint report` lists them"
    )


def _ticked_lines(project: Project, view: View, commit: str) -> list[str]:
    """So that boxes which were ticked before the landing stay so."""
    if not view.path:
        return []
    patch = project.git("diff-tree", "-p", "-U0", commit, "--", literal(view.path))
    return [line[1:].strip() for line in patch.splitlines() if line.startswith("+")]


def _backwards(project: Project, view: View, commit: str) -> str:
    """A commit on top of the landing that undoes it, apart from the backlog."""
    with tempfile.TemporaryDirectory() as folder:
        git = project.git.with_env({"GIT_INDEX_FILE": str(Path(folder, "index"))})
        git("read-tree", f"{commit}^")
        if entry := view.path and entry_at(project.root, commit, view.path):
            git("update-index", "--add", "--cacheinfo", entry.mode, entry.blob, view.path)
        return git("commit-tree", "-p", commit, "-m", f"Undo {commit}", git("write-tree"))
