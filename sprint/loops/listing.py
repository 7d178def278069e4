"""Loops as plain data, for JSON and for tools."""

from sprint.loops import timing
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Loop, loop_key


def state_of(loop: Loop) -> str:
    return "ended" if loop.ended else "paused" if loop.paused else "on" if loop.active else "off"


def last_firing(project: Project, loop: Loop) -> FiringRecord | None:
    return next(iter(project.state.firings_of(loop_key(loop.id).id, last=1)), None)


def summary(project: Project, loop: Loop) -> dict[str, object]:
    spec, last = loop.spec, last_firing(project, loop)
    return {
        "id": loop.id,
        "name": spec.name,
        "schedule": timing.schedule_of(spec),
        "words": timing.schedule_in_words(loop),
        "cron": loop.cron or None,
        "next": timing.next_firing(loop, project.clock()),
        "last": last and {"id": last.id, "started": last.started, "outcome": last.outcome},
        "state": state_of(loop),
        "reason": loop.ended or loop.paused or loop.reason,
        "expires": None if spec.at else loop.expires,
        "firings": loop.firings,
        "mode": spec.mode,
        "prompt": spec.prompt,
        "command": spec.command,
        "origin": loop.origin,
        "repository": str(project.home),
    }
