"""The life of a named sprint: it is made with its branch, and ends when that is merged or gone."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from sprint.backlog.model import ItemState
from sprint.branch import backlog_commits, deliveries, documents, journal, landing_log, trailers
from sprint.branch.trailers import CommitOutcome
from sprint.branch.view import View, read_file, read_view, read_view_without_backlog
from sprint.remote import remote_firings, transport
from sprint.remote.sharing import require_published, synced
from sprint.settings.message_kinds import MessageKind
from sprint.store.claims import own_claims
from sprint.store.endings import Held
from sprint.store.records import loop_key
from sprint.store.sections import NamedSprint
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import BacklogError, MachineError, SprintError, suggest
from sprint.system.git import git_dir_of
from sprint.system.text import count

MAX_LIVE = 100

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./-]{0,79}")


def select(main: StoredSprint, name: str | None) -> StoredSprint:
    """The sprint of this name, or with None that of the checked-out branch, or the main one."""
    if name is None:
        wanted, live = checked_out(main), main.repo.state.named.live().items()
        return main.sibling(next((key for key, each in live if each.name == wanted), ""))
    if name == main.branch_name:
        return main
    known = main.repo.state.named.get().sprints
    matches = sorted((not x.ended, x.since, key) for key, x in known.items() if x.name == name)
    if matches:
        return main.sibling(matches[-1][-1])
    names = [each.branch_name for each in main.all_live()]
    raise SprintError(f"no sprint is called {name!r}; {suggest(name, names)}")


def checked_out(sprint: StoredSprint) -> str:
    """The name of the branch that is checked out where the command was started, if any."""
    head = (git_dir_of(sprint.repo.root) / "HEAD").read_text(errors="replace").strip()
    name = head.removeprefix("ref: refs/heads/")
    if name == ".invalid":  # the refs are in a table, which only git can read
        return sprint.git.run("branch", "--show-current").text
    return name


def create(main: StoredSprint, name: str, plan: Path | None, *, with_request: bool) -> StoredSprint:
    """Make the sprint, its branch and its plan. Running it again finishes what was cut short."""
    path = _as_backlog(main, plan) if plan else f"plans/{name.replace('/', '-')}.md"
    if with_request and not main.repo.remote:
        raise SprintError("a pull request needs a remote; run `sprint init --remote origin` first")
    with synced(main):
        journal.repair(main.repo)
        require_published(main.repo)
        end_merged(main)
        sprint = _live_or_new(main, name, path, is_given=plan is not None)
        if with_request and (named := sprint.named):
            main.repo.state.named.save(sprint.key, replace(named, has_request=True))
        try:
            _commit_plan(sprint)
        except Held as held:
            raise MachineError(f"{path} is not committed yet: {held.reason}; try again") from None
    require_published(main.repo)
    return sprint


def drop(sprint: StoredSprint) -> None:
    """End the sprint. Its branch stays."""
    with synced(sprint):
        require_idle(sprint)
        end(sprint, "it was dropped")
    require_published(sprint.repo)


def require_idle(sprint: StoredSprint) -> None:
    """Refuse the main sprint, one that has ended, and one that is at work."""
    if not (named := sprint.named):
        raise SprintError(f"{sprint.branch_name} is the main sprint; name one that `new` made")
    if named.ended:
        raise SprintError(f"{named.name} has ended: {named.ended}")
    if running := _running(sprint):
        raise SprintError(
            f"firing {running[0]} of {named.name} is running; wait for it, or run "
            f"`sprint stop --firing {running[0]}`"
        )


def end_merged(sprint: StoredSprint) -> None:
    """End each of the repository's sprints that was merged, or whose branch is gone."""
    sprint.repo.assert_locked()
    if sprint.repo.state.remote.get().unreachable:
        return
    for each in sprint.all_live()[1:]:
        if not _running(each) and (why := _why_over(each)):
            end(each, why)
            each.announce(MessageKind.SCHEDULE_ENDED, f"The sprint has ended: {why}")


def end(sprint: StoredSprint, why: str) -> None:
    assert sprint.named
    with sprint.state.transaction():
        sprint.repo.state.named.save(sprint.key, replace(sprint.named, ended=why))
        if sprint.state.progress.get().schedule:
            sprint.state.progress.stop_schedule()


def merge_id(sprint: StoredSprint) -> str:
    """The ID under which `sprint merge` records its firings and its landing on the base."""
    return loop_key(f"merge-{sprint.key}").id


def _running(sprint: StoredSprint) -> list[int]:
    here = [claim.firing for claim in own_claims(sprint)]
    return here + [record.id for record in remote_firings.of(sprint)]


def _why_over(sprint: StoredSprint) -> str:
    base = sprint.main.branch()
    landing_log.catch_up(sprint.main, base.tip)
    is_request_merged = sprint.state.item(deliveries.PLAN).merged
    if is_request_merged or merge_id(sprint) in sprint.main.state.landings():
        return f"it was merged into {base.name}"
    if not sprint.git.resolve(sprint.ref):
        return "its branch was deleted"
    with ignoring("its own commands report a plan that cannot be read", BacklogError):
        if sprint.state.last_landed_item() and _is_in(sprint, base.tip):
            items = read_view(sprint).backlog.items
            left = sum(item.unfinished for item in items)
            if any(item.state == ItemState.DONE for item in items):
                rest = f", with {count(left, 'item')} left" if left else ""
                return f"it was merged into {base.name}{rest}"
    return ""


def _is_in(sprint: StoredSprint, base: str) -> bool:
    """Whether the base has the branch. A squash or a rebase shows by the plan's ticks."""
    assert sprint.named
    ours, theirs = (sprint.git.resolve(f"{x}:{sprint.named.backlog}") for x in (sprint.ref, base))
    return bool(ours and ours == theirs) or sprint.git.contains(base, sprint.ref)


def _live_or_new(main: StoredSprint, name: str, path: str, *, is_given: bool) -> StoredSprint:
    live = main.repo.state.named.live()
    if key := next((key for key, each in live.items() if each.name == name), ""):
        if is_given and live[key].backlog != path:
            raise SprintError(f"{name} builds {live[key].backlog}; `sprint drop {name}` ends it")
        return main.sibling(key)
    _check_name(main, name, len(live))
    start = _start_of(main, name)
    if (file := main.repo.root / path).exists():
        read_file(file, replace(main.repo.last_settings, section="").rules)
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
    elif not main.git.resolve(ref):
        error = main.git.run("update-ref", "-m", "sprint: new", ref, start, "").error
    if error:
        raise SprintError(f"cannot create the branch {name}: {error}; choose another name")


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
    if is_committed and not sprint.git.contains(sprint.main.branch().tip, tip):
        return {}
    if (root / path).is_dir():
        names = documents.plan_names(path, (x.name for x in (root / path).iterdir() if x.is_file()))
    else:
        names = [path] if (root / path).is_file() else []
    if not (names or is_committed):
        return {path: f"# {sprint.name}\n".encode()}
    return {name: documents.read_bytes(root / name) for name in names}
