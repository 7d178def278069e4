"""The platform-independent part of an export: one job for the backlog and one for each loop."""

import math
from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sprint.branch.view import View, read_view
from sprint.export import job_requirements, portable_cron
from sprint.loops import registry
from sprint.schedule import expression
from sprint.settings import config
from sprint.settings.loop_spec import LoopSpec
from sprint.settings.schema import AGENT_KINDS, Settings
from sprint.store.stored_sprint import StoredSprint
from sprint.system.clock import format_duration, seconds
from sprint.system.errors import SprintError

DEFAULT_REMOTE = "origin"

_DEFAULT_INTERVAL = "5m"
_MINUTES_TO_PREPARE = 15  # for cloning, installing and pushing


class Platform(NamedTuple):
    name: str
    min_interval_minutes: int  # between two scheduled runs


class ExportOptions(NamedTuple):
    every: str | None
    cron: str | None
    install: str | None
    secrets: tuple[str, ...]
    name: str | None = None  # this and the rest are for Kubernetes
    image: str | None = None
    url: str | None = None
    time_zone: str | None = None


class ExportedJob(Struct, frozen=True):
    loop: str  # its name; empty for the backlog
    loop_id: str
    cron: str
    minutes: int  # after which the platform may end it
    programs: list[str]
    secrets: list[str]


class Export(Struct, frozen=True):
    settings: Settings
    branch: str  # what a job checks out: the main sprint's, which outlives that of a named one
    sprint: str  # its name; empty for the main sprint
    requirement: str  # empty if sprint must be on the job's PATH already
    since: str
    jobs: list[ExportedJob]
    warnings: list[str]
    opens_requests: bool

    @property
    def secrets(self) -> list[str]:
        return _distinct(name for job in self.jobs for name in job.secrets)


def gather(sprint: StoredSprint, platform: Platform, options: ExportOptions) -> Export:
    view = read_view(sprint)
    _require_shared(sprint)
    settings, secrets = view.settings, job_requirements.checked_secrets(options.secrets)
    requirement = job_requirements.requirement(options.install, settings)
    warnings = list(_fresh_clone_warnings(sprint, view))
    asked = options if options.every or options.cron else settings
    cron = _cron(platform, asked.every, asked.cron, "the backlog", warnings)
    agents = [settings.default_agent, settings.last_attempt]
    agents += [item.agent for item in view.backlog.items if item.unfinished]
    jobs = [_job(settings, LoopSpec(), "", cron, agents, secrets)]
    if sprint.name:  # the merge of the base follows the last item, in the same job
        jobs = [replace(jobs[0], minutes=2 * jobs[0].minutes - _MINUTES_TO_PREPARE)]
    ids = {x.spec.name: x.id for x in registry.everything(sprint) if x.origin == "manifest"}
    for spec in [] if sprint.name else settings.loop:
        try:
            _require_exportable(spec)
            cron = _cron(platform, spec.every, spec.cron, f"loop {spec.name}", warnings)
        except SprintError as error:
            warnings.append(f"loop {spec.name} is left out: {error}")
            continue
        agents = [] if spec.command or spec.only_relays else [spec.agent or settings.default_agent]
        jobs.append(_job(settings, spec, ids[spec.name], cron, agents, secrets))
        if spec.locks:
            warnings.append(f"the `locks` of loop {spec.name} do not hold between jobs")
    if settings.profiles[settings.default_agent].kind and not jobs[0].secrets:
        warnings.append("the agent's API key is not known; name it with --secret")
    since = sprint.clock().astimezone(UTC).isoformat(timespec="seconds")
    branch = sprint.main.branch_name
    opens_requests = settings.land == "pr" or bool(sprint.named and sprint.named.has_request)
    return Export(settings, branch, sprint.name, requirement, since, jobs, warnings, opens_requests)


def _require_shared(sprint: StoredSprint) -> None:
    if sprint.name and not sprint.repo.remote:
        raise SprintError(
            f"only this clone knows the sprint {sprint.name}, so a job could not fire it; push its "
            f"branch, run `sprint init --remote {DEFAULT_REMOTE}`, then commit and push sprint.toml"
        )


def _require_exportable(spec: LoopSpec) -> None:
    if spec.is_self_paced:
        raise SprintError("it paces itself, which a fixed schedule cannot; give it an interval")
    if spec.at:
        raise SprintError("it fires once, and the platform may drop a run; run it on a machine")
    if spec.session:
        raise SprintError("it needs a tmux session, and a job has none; use mode bg or `deliver`")


def _cron(
    platform: Platform, every: str | None, cron: str | None, part: str, warnings: list[str]
) -> str:
    least = platform.min_interval_minutes
    if cron:
        times = expression.parse(cron)
    else:
        wanted = seconds(every := every or _DEFAULT_INTERVAL)
        times, real = expression.every(every if wanted >= least * 60 else f"{least}m")
        if real != wanted:
            kept = format_duration(real)
            warnings.append(f"{platform.name} cannot keep {every}, so {part} gets {kept}")
    if portable_cron.shortest_gap(times) < least:
        raise SprintError(
            f"`{times.text}` has runs less than {least} minutes apart, the least that "
            f"{platform.name} allows; fire less often, as `*/{least} * * * *` does"
        )
    return portable_cron.spelling(times)


def _job(
    settings: Settings,
    spec: LoopSpec,
    loop_id: str,
    cron: str,
    agents: list[str],
    secrets: list[str],
) -> ExportedJob:
    extra_agents = [settings.fallback, settings.review] if agents else []
    known = [agent for agent in (*agents, *extra_agents) if agent in settings.profiles]
    kinds = (settings.profiles[agent].kind for agent in known)
    programs = _distinct(kind for kind in kinds if kind in AGENT_KINDS)
    keys = [key for agent in known for key in job_requirements.keys_of(settings, agent)]
    minutes = _time_limit(settings, spec)
    return ExportedJob(spec.name, loop_id, cron, minutes, programs, _distinct([*keys, *secrets]))


def _time_limit(settings: Settings, spec: LoopSpec) -> int:
    """The job's limit in minutes.

    It covers each step's `timeout`, so that sprint stops a hung step before the platform does.
    """
    # A `verify` that fails is run again on the branch, to see whose fault that is.
    steps = (settings.setup, settings.verify, settings.verify, settings.review, spec.deliver)
    checks = 0 if spec.name else 1
    others = (sum(map(bool, steps)) + checks) * seconds(settings.timeout)
    own = seconds(spec.timeout or settings.timeout)
    return math.ceil((own + others) / 60) + _MINUTES_TO_PREPARE


def _fresh_clone_warnings(sprint: StoredSprint, view: View) -> Iterator[str]:
    settings, setup = view.settings, sprint.repo.state.setup.get()
    pushed = f"{settings.remote or DEFAULT_REMOTE}/{setup.branch}"
    if not settings.remote:
        yield (
            f"this sprint has no `remote`, so the jobs land on {pushed} while firings here land "
            f"in this checkout; run `sprint init --remote {DEFAULT_REMOTE}` so that they agree"
        )
    if sprint.git.file_at(f"refs/remotes/{pushed}", config.FILE_NAME) != setup.settings:
        yield f"the jobs read {config.FILE_NAME} from {pushed}; commit yours and push it"
    if not view.path:
        yield f"a job cannot see {settings.backlog}; move it into the repository and commit it"
    if settings.copy:
        yield "a fresh clone has none of the files in `copy`; have `setup` make them"
    tables = [settings.credentials, *(each.credentials for each in settings.profiles.values())]
    for name in _distinct(name for table in tables for name in table if name not in table[name]):
        yield (
            f"the `credentials` command for {name} runs in the jobs too; "
            f"begin it with `printenv {name} ||` to use the secret there"
        )


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))
