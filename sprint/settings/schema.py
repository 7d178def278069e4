"""Every setting of `sprint.toml`, with its type and its default."""

from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from sprint.backlog.model import SKIPPED_SECTIONS, Order, Rules
from sprint.settings.loop_spec import LoopSpec
from sprint.settings.message_kinds import MessageKind
from sprint.system import caches

MAX_WORKERS = 64
MAX_REPAIRS = 5
MAX_ROUNDS = 20
MAX_OPEN = 100
MAX_HOSTS = 500

# Each has a description in `sprint.agents`. `init` prefers them in this order.
AgentKind = Literal["claude", "codex", "gemini", "opencode"]
AGENT_KINDS: tuple[AgentKind, ...] = get_args(AgentKind)

_ONLY_IN_THE_INBOX = (
    MessageKind.WARNING,
    MessageKind.FOLLOWUP,
    MessageKind.FALLBACK,
    MessageKind.SCHEDULED,
    MessageKind.LOOP_ENDED,
)
_NOTIFIED = tuple(kind.value for kind in MessageKind if kind not in _ONLY_IN_THE_INBOX)


class Profile(Struct, frozen=True):
    """How to start one agent."""

    kind: Literal[AgentKind, "acp", ""] = ""
    command: str = ""
    model: str = ""
    args: tuple[str, ...] = ()
    wrap: tuple[str, ...] = ()
    env: dict[str, str] = {}
    credentials: dict[str, str] = {}


class Limit(Struct, frozen=True):
    usd: Annotated[float, Meta(gt=0)] | None = None
    tokens: Annotated[int, Meta(gt=0)] | None = None
    firings: Annotated[int, Meta(gt=0)] | None = None


class Budget(Struct, frozen=True):
    item: Limit = Limit()
    day: Limit = Limit()
    sprint: Limit = Limit()


class Notify(Struct, frozen=True):
    desktop: bool = True
    command: str = ""
    urls: tuple[str, ...] = ()
    url_command: str = ""
    kinds: tuple[str, ...] = _NOTIFIED
    heartbeat: Annotated[str, Meta(pattern="^(https?://|$)")] = ""


class Sandbox(Struct, frozen=True):
    enabled: bool = True  # once there is a `[sandbox]` table
    write: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    network: Annotated[tuple[str, ...], Meta(max_length=MAX_HOSTS)] | None = None  # unset: open


class Service(Struct, frozen=True):
    command: Annotated[str, Meta(min_length=1)]
    ready: str = ""
    stop: str = ""


class PullRequests(Struct, frozen=True):
    rounds: Annotated[int, Meta(ge=0, le=MAX_ROUNDS)] = 0  # revisions that the forge may start
    draft: bool = False
    reviewers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    max_open: Annotated[int, Meta(ge=1, le=MAX_OPEN)] = 10


class Issues(Struct, frozen=True):
    label: str = ""
    trusted: tuple[str, ...] = ()  # logins, besides owners, members and collaborators


class Settings(Struct, frozen=True):
    backlog: Annotated[str, Meta(min_length=1)] = "backlog.md"
    branch: str = ""
    remote: str = ""
    remote_refs: Annotated[str, Meta(pattern=r"^refs(/[\w-]+)+$")] = "refs/sprint"
    land: Literal["branch", "pr"] = "branch"
    pr: PullRequests = PullRequests()
    issues: Issues = Issues()
    section: str = ""
    skip_sections: tuple[str, ...] = SKIPPED_SECTIONS
    order: Order = "free"
    strike: bool = False
    followups: Literal["inbox", "backlog"] = "inbox"

    agent: str = ""
    agent_command: str = ""
    agents: dict[str, Profile] = {}
    fallback: str = ""
    last_attempt: str = ""
    credentials: dict[str, str] = {}
    sandbox: Sandbox = Sandbox(enabled=False)
    permissions: Literal["edit", "full"] = "edit"  # "full" by default in the sandbox
    allow: tuple[str, ...] = ()
    prompts: str = ".sprint/prompts"

    setup: str = ""
    setup_inputs: tuple[str, ...] | None = None  # unset, they depend on the kind of `setup`
    copy: tuple[str, ...] = ()
    keep: tuple[str, ...] = caches.WORTH_KEEPING
    services: dict[str, Service] = {}

    verify: str = ""
    protect: tuple[str, ...] = ()
    review: str = ""
    audit: str = ""
    prove: bool = False
    judges: tuple[str, ...] = ()
    old_tests: Literal["explain", "flag", "off"] | None = None  # unset, it depends on the agent
    subject: str = "{% if description %}feat({{ name }}): {{ description | conventional }}{% else %}feat: {{ text | conventional }}{% endif %}"  # noqa: E501
    backlog_prefix: str = "chore(backlog): "  # of the subject of a commit that edits only that

    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] = 1
    attempts: Annotated[int, Meta(ge=1)] = 3
    # Unset, these two are on only for a built-in agent with the built-in prompt.
    continue_work: bool | None = None
    repairs: Annotated[int, Meta(ge=0, le=MAX_REPAIRS)] | None = None
    timeout: str = "30m"
    silence: str = "15m"
    budget: Budget = Budget()

    every: str = ""
    cron: str = ""
    scheduler: Literal["auto", "crontab", "systemd", "launchd", "serve"] = "auto"
    self_schedule: bool = False
    loop: tuple[LoopSpec, ...] = ()
    notify: Notify = Notify()

    @property
    def rules(self) -> Rules:
        return Rules(self.skip_sections, self.section, self.order)

    @property
    def default_agent(self) -> str:
        return self.agent or ("command" if self.agent_command else AGENT_KINDS[0])

    @property
    def profiles(self) -> dict[str, Profile]:
        """Every agent that may be named: the built-in ones and the project's own."""
        known = {str(kind): Profile(kind) for kind in AGENT_KINDS}
        if self.agent_command:
            known["command"] = Profile(command=self.agent_command)
        for name, profile in self.agents.items():
            implied = name if name in AGENT_KINDS and not profile.command else ""
            known[name] = msgspec.structs.replace(profile, kind=profile.kind or implied)
        return known
