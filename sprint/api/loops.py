"""Creating, listing and deleting loops, and keeping the scheduler in line with them."""

from pathlib import Path
from typing import Any, NamedTuple

from sprint import agents
from sprint.api.handle import Handle, open_at
from sprint.loops import jobs_file, listing, registry, timing, watchdog
from sprint.planning.actions import drop_work
from sprint.results import Loop
from sprint.schedule.foreground import Foreground
from sprint.settings import config
from sprint.settings.loop_spec import LoopSpec
from sprint.store.records import loop_key
from sprint.store.repository import Repository
from sprint.system import files
from sprint.system.errors import SprintError
from sprint.triggers import loop_sync, scheduler_sync


class Listed(NamedTuple):
    loop: Loop
    summary: dict[str, Any]  # as `--json` prints it
    ends: str


class Timetable(NamedTuple):
    home: Path
    loops: list[Listed]
    backlogs: list[dict[str, Any]]  # the scheduled ones


class Difference(NamedTuple):
    label: str
    before: str
    after: str


class Synced(NamedTuple):
    adopted: list[tuple[str, LoopSpec, str]]  # a verb, the loop, and its schedule in words
    ended: list[Loop]
    scheduler: str
    entries: list[Difference]


def create(handle: Handle, spec: LoopSpec, directory: Path) -> tuple[Listed, LoopSpec | None]:
    """Create or update a loop. Returns it, and what it was before an update."""
    sprint = handle._sprint
    with loop_sync.editing(sprint):
        before = {each.id: each.spec for each in sprint.repo.state.loops()}
        loop, is_new = registry.create_or_update(sprint, spec, directory)
    return _listed(sprint.repo, loop), None if is_new else before[loop.id]


def delete(handle: Handle, name: str) -> Loop:
    with loop_sync.editing(handle._sprint):
        return registry.delete(handle._sprint, name)


def retry(handle: Handle, name: str, answer: str, *, fresh: bool) -> Loop | None:
    """Restart the paused loop of this name, if there is one."""
    if not (name and (loops := loop_sync.unpause(handle._sprint, name, answer))):
        return None
    if fresh:
        drop_work(handle._sprint, loop_key(loops[0].id).id)
    return loops[0]


def live(handle: Handle) -> list[Listed]:
    sprint = handle._sprint
    return [_listed(sprint.repo, loop) for loop in registry.everything(sprint) if not loop.ended]


def check_timetable(handle: Handle) -> Timetable:
    """Announce the runs that were missed, and return everything that is scheduled."""
    sprint = handle._sprint.main
    watchdog.check(sprint)
    loops = [_listed(sprint.repo, loop) for loop in registry.everything(sprint)]
    backlogs = filter(None, map(listing.backlog_schedule, sprint.all_live()))
    return Timetable(sprint.repo.home, loops, list(backlogs))


def check_all_timetables() -> tuple[list[Timetable], dict[Path, str]]:
    """Check each scheduled project, or say why not, so that a broken one hides no other."""
    found, errors = [], {}
    for root in scheduler_sync.scheduled_repositories():
        try:
            if (root / ".git").exists():
                found.append(check_timetable(open_at(root)))
            else:
                errors[root] = "it is gone; `sprint clean` removes its schedule"
        except (SprintError, OSError) as error:
            errors[root] = str(error)
        except ValueError as error:
            errors[root] = f"its state is damaged: {error}; run `sprint doctor` there"
    return found, errors


def sync(handle: Handle, *, dry_run: bool) -> Synced:
    """Make the stored loops and the scheduler match the manifest."""
    sprint = handle._sprint
    with sprint.repo.lock(), sprint.state.transaction(keep=not dry_run):
        scheduler_sync.remember_environment(sprint.repo)
        adopted = registry.adopt_manifest(sprint)
        loop_sync.plan_sweep(sprint.repo)
        changes = scheduler_sync.drift(sprint) if dry_run else scheduler_sync.sync(sprint)
    return Synced(
        [(verb, loop.spec, timing.schedule_in_words(loop)) for verb, loop in adopted],
        [loop for loop in sprint.repo.state.loops() if loop.ended],
        scheduler_sync.scheduler(sprint.repo).name,
        [Difference(f"{c.scheduler.name} {c.id}", "\n".join(c.before), c.after) for c in changes],
    )


def import_jobs(
    handle: Handle, jobs: Path, session: str, deliver: str, *, dry_run: bool
) -> Difference | None:
    """Add the lines of a jobs file to the manifest. Returns the change, if there is any."""
    sprint = handle._sprint
    branch = sprint.branch()
    if not branch.checkout:
        raise SprintError(f"importing edits {config.FILE_NAME}; check out {branch.name} first")
    sprint.settings(branch)
    file = branch.checkout / config.FILE_NAME
    before = file.read_bytes()
    after = jobs_file.merged(before, jobs, session, deliver)
    if after == before:
        return None
    if not dry_run:
        files.rewrite(file, lambda data: jobs_file.merged(data, jobs, session, deliver))
    return Difference(config.FILE_NAME, before.decode("utf-8-sig"), after.decode("utf-8-sig"))


def scheduler_trouble(handle: Handle) -> str:
    return scheduler_sync.scheduler(handle._sprint.repo).trouble()


def warnings(handle: Handle, specs: list[LoopSpec]) -> list[str]:
    """Return what may keep these loops, or any scheduled job, from firing."""
    sprint, found = handle._sprint, []
    settings = sprint.settings(sprint.branch())
    prompted = (spec for spec in specs if not (spec.command or spec.only_relays))
    for agent in {spec.agent or settings.default_agent for spec in prompted}:
        if program := agents.missing_program(settings.profiles[agent]):
            found.append(f"`{program}` is not on PATH; install it, or name another agent")
    if scheduler_sync.expressions(sprint):
        found.append(scheduler_trouble(handle))
    found += scheduler_sync.scheduler(sprint.repo).cautions(sprint.repo.home)
    found.append(scheduler_sync.zone_trouble(sprint))
    return [warning for warning in found if warning]


def is_served(handle: Handle) -> bool:
    return Foreground(handle._sprint.repo.directory).is_running()


def _listed(repo: Repository, loop: Loop) -> Listed:
    return Listed(loop, listing.summary(repo, loop), timing.end_in_words(loop))
