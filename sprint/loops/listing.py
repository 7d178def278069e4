"""Loops as plain data, for JSON and for tools."""

from sprint.loops import timing
from sprint.schedule import expression
from sprint.store.project import Project
from sprint.store.records import FiringRecord, Loop, loop_key


def state_of(loop: Loop) -> str:
    return "ended" if loop.ended else "paused" if loop.paused else "on" if loop.active else "off"


def last_firing(project: Project, loop: Loop) -> FiringRecord | None:
    return next(iter(project.state.firings_of(loop_key(loop.id).id, last=1)), None)


def backlog_schedule(project: Project) -> dict[str, object] | None:
    if not (schedule := project.state.scheduling.get().schedule):
        return None
    return {
        "backlog": project.last_settings.backlog,
        "schedule": schedule.expression,
        "next": next(expression.parse(schedule.expression).after(project.clock())),
        "until": schedule.until,
        "repository": str(project.home),
    }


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
        "in": spec.folder or None,
        "origin": loop.origin,
        "repository": str(project.home),
    }
