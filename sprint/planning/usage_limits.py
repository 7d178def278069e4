"""Usage limits. A limit stops one agent, and holds the sprint only if no fallback is left."""

from sprint.planning import holds
from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import Settings
from sprint.store.project import Project
from sprint.store.records import Hold


def limit_on(project: Project, agent: str) -> Hold | None:
    limit = project.state.progress.get().limits.get(agent)
    return limit if limit and holds.has_time_left(limit, project.clock()) else None


def available_agent(project: Project, settings: Settings, agent: str) -> str:
    """The agent itself, or the fallback while only the agent is at its limit."""
    if settings.fallback and limit_on(project, agent) and not limit_on(project, settings.fallback):
        return settings.fallback
    return agent


def hold_for(project: Project, settings: Settings, agent: str) -> Hold | None:
    """If the agent is at its limit: that limit or the fallback's, whichever ends first."""
    if not (limit := limit_on(project, agent)):
        return None
    of_fallback = limit_on(project, settings.fallback) or limit
    return min(limit, of_fallback, key=lambda hold: hold.until or project.clock())


def record_limit(project: Project, agent: str, hold: Hold) -> None:
    if limit_on(project, agent):
        return  # another worker met it first
    fallback, progress = project.last_settings.fallback, project.state.progress
    limit = holds.with_back_off(hold, progress.get().limits.get(agent), project.clock())
    progress.set_limit(agent, limit)
    if not fallback or limit_on(project, fallback):
        holds.record(project, limit)
    elif not limit.repeats:
        project.announce(MessageKind.FALLBACK, f"{holds.describe(limit)}; {fallback} stands in")


def forget_expired(project: Project, agent: str) -> None:
    """After a success, so that the agent's next limit starts with the shortest wait."""
    if not limit_on(project, agent):
        project.state.progress.lift_limit(agent)
