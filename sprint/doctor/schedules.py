"""Check that the scheduler matches the state and the manifest, and that firings report back."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sprint.loops import registry
from sprint.planning.readiness import DISABLED, is_disabled
from sprint.remote import remote_firings
from sprint.results import Check
from sprint.schedule import choice, entries
from sprint.schedule.protocol import Entry, Scheduler
from sprint.store.claims import live_claims
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint
from sprint.system.debug import ignoring
from sprint.system.errors import SchedulerError
from sprint.system.text import count
from sprint.triggers import scheduler_sync

_SYNC = "run `sprint cron sync`"


def checks(sprint: StoredSprint) -> Iterator[Check]:
    yield _scheduler(sprint)
    if is_disabled():
        yield Check("scheduler", "warning", f"{DISABLED} from this shell; unset it")
    if trouble := scheduler_sync.zone_trouble(sprint):
        yield Check("scheduler", "warning", trouble)
    yield from _drift(sprint)
    yield from _loops(sprint)
    yield from _stray_entries(sprint.repo)
    yield from _unreported_firings(sprint.repo)


def dead_entries() -> Iterator[tuple[Scheduler, Entry, str]]:
    """This user's entries that can never fire, each with the path that is gone."""
    for scheduler, entry in _installed():
        program = entry.words[entry.words.index("-P") - 1] if "-P" in entry.words else "/"
        for path in (program, f"{_root(entry)}/.git") if _root(entry) else ():
            if not Path(path).exists():
                yield scheduler, entry, path.removesuffix("/.git")
                break


def _scheduler(sprint: StoredSprint) -> Check:
    scheduler, parts = scheduler_sync.scheduler(sprint.repo), scheduler_sync.expressions(sprint)
    if not parts:
        return Check("scheduler", "ok", f"{scheduler.name}, with nothing scheduled")
    if trouble := scheduler.trouble():
        return Check("scheduler", "problem", trouble)
    return Check("scheduler", "ok", f"{scheduler.name}, with {count(len(parts), 'job')}")


def _drift(sprint: StoredSprint) -> Iterator[Check]:
    for change in scheduler_sync.drift(sprint):
        entry = f"the {change.scheduler.name} entry {change.id}"
        if len(change.before) > 1:
            yield Check("duplicate", "problem", f"{entry} is there twice; {_SYNC}")
        else:
            fault = "missing" if not change.before else "outdated" if change.job else "left over"
            yield Check("drift", "problem", f"{entry} is {fault}; {_SYNC}")


def _loops(sprint: StoredSprint) -> Iterator[Check]:
    settings = sprint.settings(sprint.branch())
    for loop in registry.everything(sprint):
        name = loop.spec.name
        if registry.current_spec(settings, loop) != loop.spec or not (loop.active or loop.ended):
            yield Check("drift", "problem", f"{name} is not as the manifest has it; {_SYNC}")
        elif loop.paused and not loop.ended:
            yield Check("loop", "problem", f"{name} is paused: {loop.paused}; `sprint resume`")


def _stray_entries(repo: Repository) -> Iterator[Check]:
    for scheduler, entry, gone in dead_entries():
        text = f"the {scheduler.name} entry {entry.id} needs {gone}, which is gone"
        is_ours = _root(entry) == str(repo.home)
        yield Check("zombie", "problem", f"{text}; {_SYNC if is_ours else 'run `sprint clean`'}")
    own = entries.job_id(repo.home)
    others = Counter(entry.id for _, entry in _installed() if not entry.id.startswith(own))
    for root in {_root(entry) for _, entry in _installed() if others[entry.id] > 1}:
        yield Check("duplicate", "warning", f"{root} has an entry twice; {_SYNC} there")


def _unreported_firings(repo: Repository) -> Iterator[Check]:
    with repo.lock():
        live = {claim.firing for claim in live_claims(repo)}
        live |= {r.id for r in remote_firings.running(repo) if not remote_firings.is_dead(repo, r)}
        records = repo.state.running_firings()
    for record in records:
        if record.id not in live:
            text = f"firing {record.id} ({record.item}) started and never reported"
            yield Check("firing", "problem", f"{text}; the next `sprint fire` recovers its work")


def _installed() -> Iterator[tuple[Scheduler, Entry]]:
    for scheduler in choice.of_the_system():
        with ignoring("an unreadable scheduler has none of our entries", SchedulerError):
            yield from ((scheduler, entry) for entry in scheduler.installed())


def _root(entry: Entry) -> str:
    after = entry.words[entry.words.index("--scheduled") :] if "--scheduled" in entry.words else []
    return after[1] if len(after) > 1 else ""
