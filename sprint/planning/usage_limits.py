"""Usage limits. A limit stops one agent, and holds the sprint only if no fallback is left."""

from sprint.planning import holds
from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import Settings
from sprint.store.records import Hold
from sprint.store.repository import Repository
from sprint.store.stored_sprint import StoredSprint


def limit_on(repo: Repository, agent: str) -> Hold | None:
    limit = repo.state.usage.get().limits.get(agent)
    return limit if limit and holds.has_time_left(limit, repo.clock()) else None


def available_agent(repo: Repository, settings: Settings, agent: str) -> str:
    """The agent itself, or the fallback while only the agent is at its limit."""
    if settings.fallback and limit_on(repo, agent) and not limit_on(repo, settings.fallback):
        return settings.fallback
    return agent


def hold_for(repo: Repository, settings: Settings, agent: str) -> Hold | None:
    """If the agent is at its limit: that limit or the fallback's, whichever ends first."""
    if not (limit := limit_on(repo, agent)):
        return None
    of_fallback = limit_on(repo, settings.fallback) or limit
    return min(limit, of_fallback, key=lambda hold: hold.until or repo.clock())


def record_limit(sprint: StoredSprint, agent: str, hold: Hold) -> None:
    if limit_on(sprint.repo, agent):
        return  # another worker met it first
    fallback, usage = sprint.repo.last_settings.fallback, sprint.repo.state.usage
    limit = holds.with_back_off(hold, usage.get().limits.get(agent), sprint.clock())
    usage.set_limit(agent, limit)
    if not fallback or limit_on(sprint.repo, fallback):
        holds.record(sprint, limit)
    elif not limit.repeats:
        sprint.repo.announce(MessageKind.FALLBACK, f"{holds.describe(limit)}; {fallback} stands in")


def forget_expired(repo: Repository, agent: str) -> None:
    """After a success, so that the agent's next limit starts with the shortest wait."""
    if not limit_on(repo, agent):
        repo.state.usage.lift_limit(agent)
