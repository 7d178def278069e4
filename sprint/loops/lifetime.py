"""What each ended firing means for its loop.

Loops read this from the firings' records, so a firing that crashed counts like any other.
"""

import re

from sprint.firing.task import key_of
from sprint.loops import timing
from sprint.settings import config
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Loop, Standing
from sprint.system.clock import moment
from sprint.system.text import count, digest

_RESULT_LINES = 40


def catch_up(project: Project) -> list[Loop]:
    """The loops, up to date with their firings and the clock."""
    with project.lock(), project.state.changing() as standing:
        for loop in project.state.loops():
            records = project.state.firings_of(key_of(loop.id).id, last=5)
            ours = [r for r in records if r.outcome == "crashed" or not standing.is_foreign(r)]
            if new := [r for r in ours if r.id > loop.seen and r.outcome != "running"]:
                for record in new:
                    _absorb(project, standing, loop, record)
                save(project, loop)
            elif not (loop.ended or loop.last_call) and _has_expired(project, loop):
                end(project, standing, loop, "its time is up")
        return project.state.loops()


def save(project: Project, loop: Loop) -> None:
    """A loop in the manifest is kept after its end, so that `cron sync` does not begin it again."""
    if loop.ended and loop.origin != "manifest":
        project.state.delete_loop(loop.id)
    else:
        project.state.save_loop(loop)


def end(project: Project, standing: Standing, loop: Loop, why: str, *, quiet: bool = False) -> None:
    loop.ended, loop.active, loop.due, standing.unsynced = why, False, None, True
    if not quiet:
        _tell(project, standing, loop, "loop-ended", f"{loop.spec.name} has ended: {why}")
    save(project, loop)


def pause(project: Project, standing: Standing, loop: Loop, why: str) -> None:
    loop.paused = why
    advice = f"`sprint retry {loop.id} -m ANSWER` goes on"
    _tell(project, standing, loop, "loop-paused", f"{loop.spec.name} is paused: {why}; {advice}")
    save(project, loop)


def _tell(project: Project, standing: Standing, loop: Loop, kind: str, text: str) -> None:
    project.announce(standing, kind, text, share=loop.origin == "manifest")


def _has_expired(project: Project, loop: Loop) -> bool:
    return loop.expires is not None and loop.expires <= project.clock()


def _absorb(project: Project, standing: Standing, loop: Loop, record: FiringRecord) -> None:
    loop.seen = record.id
    if loop.spec.is_self_paced:
        loop.conversation = record.conversation or loop.conversation
    if loop.spec.is_periodic:
        loop.due = record.started if record.outcome == "held" else None
    if record.outcome in ("held", "cancelled") or loop.ended:
        return
    loop.firings += 1
    if record.outcome in ("landed", "done"):
        _succeed(project, standing, loop, record)
    elif record.outcome == "parked":
        pause(project, standing, loop, f"{record.reason} (firing {record.id})")
    else:
        _fail(project, standing, loop, record)
    if loop.ended:
        return
    if loop.spec.firings and loop.firings >= loop.spec.firings:
        end(project, standing, loop, f"it has had its {count(loop.firings, 'firing')}")
    elif loop.expires and record.started >= loop.expires:
        end(project, standing, loop, f"it expired on {moment(loop.expires)}")


def _succeed(project: Project, standing: Standing, loop: Loop, record: FiringRecord) -> None:
    spec, was_failing = loop.spec, bool(loop.failure)
    loop.failure, loop.failures = "", 0
    if was_failing and (spec.mode != "bg" or record.summary in ("", loop.result)):
        _tell(project, standing, loop, "result", f"{spec.name} works again")
    if record.reason:  # it landed, but its result was not delivered
        _tell(project, standing, loop, "warning", f"{spec.name}: {record.reason}")
    elif spec.mode == "remind":
        _tell(project, standing, loop, "reminder", record.summary)
    elif record.summary != loop.result:
        loop.result = record.summary
        if spec.mode == "bg" and record.summary:
            _tell(project, standing, loop, "result", f"{spec.name}: {_shortened(record)}")
    if spec.at:
        end(project, standing, loop, "it has fired", quiet=True)
    elif spec.is_self_paced and record.wake_in is None:
        end(project, standing, loop, "the agent says that it is done")
    elif spec.is_self_paced and record.wake_in is not None:
        loop.due = (record.finished or project.clock()) + timing.wake_delay(record.wake_in)
        loop.reason = record.wake_reason


def _shortened(record: FiringRecord) -> str:
    start = "\n".join(record.summary.split("\n")[:_RESULT_LINES])
    return start + f"\n[`sprint log {record.id}` has the rest]" * (start != record.summary)


def _fail(project: Project, standing: Standing, loop: Loop, record: FiringRecord) -> None:
    manner = digest(re.sub(r"\d+", "", record.reason))  # without times, IDs and counts
    is_first = not loop.failures
    loop.failure, loop.failures = manner, loop.failures + 1 if manner == loop.failure else 1
    cause = f"{record.reason} (`sprint log {record.id}`)"
    if loop.spec.at and record.outcome != "crashed":
        _tell(project, standing, loop, "failed", f"{loop.spec.name} failed: {cause}")
        end(project, standing, loop, "it has fired", quiet=True)
        return
    if not loop.spec.is_periodic:
        loop.due = (record.finished or project.clock()) + timing.AFTER_FAILURE
        loop.reason = f"firing {record.id} failed"
    if loop.failures >= config.parse(standing.settings).attempts:
        times = f"it failed the same way {count(loop.failures, 'time')}"
        pause(project, standing, loop, f"{times}: {cause}")
    elif is_first:
        _tell(project, standing, loop, "failed", f"{loop.spec.name} has begun to fail: {cause}")
