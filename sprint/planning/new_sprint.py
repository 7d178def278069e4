"""Making a named sprint, with its branch and its plan."""

import os
import posixpath
import re
import shlex
from pathlib import Path

from msgspec.structs import replace

from sprint.backlog.model import is_plan
from sprint.backlog.reader import NoBoxes
from sprint.branch import backlog_commits, documents, journal, trailers
from sprint.branch.landing import Candidate
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_file, read_view_without_backlog
from sprint.planning import merged_work, named_sprints
from sprint.remote import transport
from sprint.remote.sharing import require_published, synced
from sprint.store.endings import Held
from sprint.store.sections import NamedSprint
from sprint.store.stored_sprint import StoredSprint
from sprint.system.errors import BacklogError, MachineError, SprintError
from sprint.system.patterns import regex

MAX_LIVE = 100

_NAME = regex(r"[A-Za-z0-9][A-Za-z0-9_./-]{0,79}")


def create(main: StoredSprint, name: str, plan: Path | None, *, with_request: bool) -> StoredSprint:
    """Make the sprint, its branch and its plan. Running it again finishes what was cut short."""
    given = _as_backlog(main, plan) if plan else ""
    if with_request and not main.repo.remote:
        raise SprintError("a pull request needs a remote; run `sprint init --remote origin` first")
    with synced(main):
        journal.repair(main.repo)
        require_published(main.repo)
        named_sprints.end_merged(main)
        path = given or _default_plan(main, name)
        sprint = _live_or_new(main, name, path, is_given=bool(given))
        if with_request and (named := sprint.named):
            main.repo.state.named.save(sprint.key, replace(named, has_request=True))
        try:
            _catch_up(sprint)
            _commit_plan(sprint)
        except Held as held:
            raise MachineError(f"{name} is not ready yet: {held.reason}; try again") from None
    require_published(main.repo)
    return sprint


def remarks(sprint: StoredSprint) -> list[str]:
    """What the user may not expect of the sprint that they have just made."""
    assert sprint.named
    name, base, path = sprint.name, sprint.main.branch_name, sprint.named.backlog
    if (here := named_sprints.checked_out(sprint)) == name:
        return []
    found = []
    if here != base and not sprint.git.contains(sprint.ref, "HEAD"):
        found.append(f"Its base is {base}, so it lacks the commits that are checked out here.")
    if (sprint.repo.root / path).exists():
        found.append(f"It reads that branch's copy, so later edits to {path} here do not count.")
    return found


def _default_plan(main: StoredSprint, name: str) -> str:
    """The plan of the latest sprint of this name, or else a new one."""
    known = (each for each in main.repo.state.named.get().sprints.values() if each.name == name)
    plans = [each.backlog for each in sorted(known, key=lambda each: (not each.ended, each.since))]
    return plans[-1] if plans else f"plans/{name.replace('/', '-')}.md"


def _live_or_new(main: StoredSprint, name: str, path: str, *, is_given: bool) -> StoredSprint:
    live = main.repo.state.named.live()
    if key := next((key for key, each in live.items() if each.name == name), ""):
        if is_given and live[key].backlog != path:
            raise SprintError(f"{name} builds {live[key].backlog}; `sprint drop {name}` ends it")
        return main.sibling(key)
    _check_name(main, name, len(live))
    _refuse_taken(main, path)
    start = _start_of(main, name)
    if (file := main.repo.root / path).exists():
        _require_plan(main, name, file)
    elif is_given and not main.git.resolve(f"{start}:{path}"):
        raise SprintError(f"{path} does not exist; leave it out to get a new plan")
    _ensure_branch(main, name, start)
    slug = re.sub(r"[^A-Za-z0-9]+", "-", name)[:24]
    sprint = main.sibling(f"{slug}-{os.urandom(2).hex()}")
    since = main.repo.state.usage.next_firing_id()
    with main.state.transaction():
        main.repo.state.named.save(sprint.key, NamedSprint(name, path, since))
        sprint.state.progress.begin_next_sprint(since)
    if main.repo.remote:
        transport.fetch(main)
    return sprint


def _require_plan(main: StoredSprint, name: str, file: Path) -> None:
    """Refuse what cannot be read. Markdown needs no item yet, since `plan --from` can add them."""
    try:
        read_file(file, replace(main.repo.last_settings, section="").rules)
    except NoBoxes:
        if file.suffix.lower() in (".md", ".markdown") or any(file.glob("*.md")):
            return
        shown = shlex.quote(os.path.relpath(file))
        fill = f"import {shown}" if file.suffix == ".json" else f"plan --from {shown}"
        raise BacklogError(
            f"{shown} has no boxes, and is no Markdown plan; run `sprint new {name}` without it, "
            f"and then `sprint -s {name} {'plan GOAL' if file.is_dir() else fill}`"
        ) from None


def _check_name(main: StoredSprint, name: str, live: int) -> None:
    if name == main.branch_name:
        raise SprintError(f"{name} is the main sprint's branch; choose another name")
    if not _NAME.fullmatch(name) or main.git.run("check-ref-format", "--branch", name).status:
        raise SprintError(
            f"{name!r} cannot name a sprint and its branch; use up to 80 letters, digits, and "
            "`-`, `_`, `.` or `/` between them"
        )
    if live >= MAX_LIVE:
        raise SprintError(f"a repository has at most {MAX_LIVE} sprints; merge or drop one")


def _refuse_taken(main: StoredSprint, path: str) -> None:
    """Two sprints with one plan would each build its items."""
    advice = "move the items that you want to a file of their own, and name that"
    if is_plan(own := posixpath.normpath(main.settings(main.branch()).backlog), path):
        raise SprintError(f"the main sprint builds {own}; {advice}")
    for each in main.repo.state.named.live().values():
        if each.backlog == path:
            raise SprintError(f"the sprint {each.name} builds {path}; {advice}")


def _as_backlog(main: StoredSprint, plan: Path) -> str:
    root, path = main.repo.root, plan.absolute().resolve()
    if path == root or not path.is_relative_to(root):
        raise SprintError(f"{plan} must be inside {root}, since its ticks are part of the branch")
    return path.relative_to(root).as_posix()


def _start_of(main: StoredSprint, name: str) -> str:
    """The tip of an existing branch of this name, or else the main sprint's."""
    refs = (f"refs/heads/{name}", f"refs/remotes/{main.repo.remote or 'origin'}/{name}")
    return next(filter(None, map(main.git.resolve, refs)), "") or main.branch().tip


def _ensure_branch(main: StoredSprint, name: str, start: str) -> None:
    ref, error = f"refs/heads/{name}", ""
    if main.repo.remote:
        if not transport.has_branch(main, name):
            error = transport.push_commit(main, start, ref, expected="")
        elif advice := named_sprints.unpushed(main, name, transport.fetch_branch(main, name)):
            raise SprintError(advice)
    elif not main.git.resolve(ref):
        error = main.git.run("update-ref", "-m", named_sprints.MADE, ref, start, "").error
    if error:
        raise SprintError(f"cannot create the branch {name}: {error}; choose another name")


def _merged_plans(sprint: StoredSprint) -> list[str]:
    """The plans of the merged sprints that had this one's name."""
    known = sprint.repo.state.named.get().sprints.values()
    return [each.backlog for each in known if each.name == sprint.name and each.is_merged]


def _catch_up(sprint: StoredSprint) -> None:
    """Bring a branch that was merged up to the base, so that its old work cannot conflict."""
    view, git, base = read_view_without_backlog(sprint), sprint.git, sprint.main.branch()
    tip = view.branch.tip
    is_merged = (merged_work.has(git, base.tip, tip, plan) for plan in _merged_plans(sprint))
    if git.contains(tip, base.tip) or not any(is_merged):
        return
    view.require_free_branch()
    commit = base.tip
    if not git.contains(base.tip, tip):  # it was squashed or rebased
        subject = f"{view.settings.backlog_prefix}take {sprint.name} up again from {base.name}"
        message = backlog_commits.message_for(subject, CommitOutcome.JOINED)
        tree, message = f"{base.tip}^{{tree}}", trailers.with_name(message, sprint.name)
        commit = backlog_commits.commit_tree(sprint.repo, tree, [tip, base.tip], message)
    landing = backlog_commits.direct_landing(sprint, view.settings)
    if not landing.move_branch(view.branch, Candidate(commit, tip, [])):
        _catch_up(sprint)


def _commit_plan(sprint: StoredSprint) -> None:
    """Put the plan on the branch: the user's own file if it is there, and else an empty one."""
    view = read_view_without_backlog(sprint)
    view.require_free_branch()
    if contents := _missing_files(sprint, view):
        for path, data in contents.items():
            if (top := view.branch.checkout) and not (top / path).exists():
                (top / path).parent.mkdir(parents=True, exist_ok=True)
                (top / path).write_bytes(data)
        values = {trailers.OUTCOME: CommitOutcome.ADDED}
        message = trailers.compose(f"add the plan for {sprint.name}", "", values)
        if backlog_commits.commit_files(sprint, view, contents, message) is False:
            _commit_plan(sprint)


def _missing_files(sprint: StoredSprint, view: View) -> dict[str, bytes]:
    """Until the branch has commits of its own, the saved plan replaces the committed one."""
    root, path, tip = sprint.repo.root, view.settings.backlog, view.branch.tip
    is_committed = bool(sprint.git.resolve(f"{tip}:{path}"))
    has_history = path in _merged_plans(sprint)
    if is_committed and (has_history or not sprint.git.contains(sprint.main.branch().tip, tip)):
        return {}
    if (root / path).is_dir():
        names = documents.plan_names(path, (x.name for x in (root / path).iterdir() if x.is_file()))
    else:
        names = [path] if (root / path).is_file() else []
    if not (names or is_committed):
        return {path: f"# {sprint.name}\n".encode()}
    return {name: documents.read_bytes(root / name) for name in names}
