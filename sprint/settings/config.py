"""The settings in `sprint.toml`, checked as they are read."""

import re
import tomllib
from functools import lru_cache
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from sprint.backlog.model import SKIPPED_SECTIONS, Order, Rules
from sprint.settings.loop_spec import LoopSpec, check_manifest
from sprint.system.clock import seconds
from sprint.system.errors import SprintError, suggest

FILE_NAME = "sprint.toml"
MAX_WORKERS = 64
AGENT_KINDS = ("claude", "codex", "gemini", "opencode")

_MAX_BYTES = 1_000_000
_NOTIFIED = (
    *("all-clear", "stalled", "parked", "hold", "error", "schedule-ended"),
    *("watcher", "watcher-error", "watcher-expired", "monitor"),
    *("reminder", "result", "failed", "loop-paused", "pull-request"),
)
_NOT_NOTIFIED = ("warning", "followup", "fallback", "scheduled", "loop-ended")
_CACHES = (
    "node_modules",
    ".venv",
    "venv",
    ".tox",
    ".nox",
    ".mypy_cache",
    ".ruff_cache",
    ".gradle",
    "target",
    "vendor",
)


class Profile(Struct, frozen=True):
    """How to start one agent."""

    kind: Literal["claude", "codex", "gemini", "opencode", ""] = ""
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


class Settings(Struct, frozen=True):
    backlog: Annotated[str, Meta(min_length=1)] = "backlog.md"
    branch: str = ""
    remote: str = ""
    remote_refs: Annotated[str, Meta(pattern=r"^refs(/[\w-]+)+$")] = "refs/sprint"
    land: Literal["branch", "pr"] = "branch"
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
    permissions: Literal["edit", "full"] = "edit"
    allow: tuple[str, ...] = ()
    prompts: str = ".sprint/prompts"

    setup: str = ""
    copy: tuple[str, ...] = ()
    keep: tuple[str, ...] = _CACHES

    verify: str = ""
    protect: tuple[str, ...] = ()
    review: str = ""
    subject: str = "{% if description %}feat({{ name }}): {{ description }}{% else %}feat: {{ text }}{% endif %}"  # noqa: E501

    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] = 1
    attempts: Annotated[int, Meta(ge=1)] = 3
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
        return self.agent or ("command" if self.agent_command else "claude")

    @property
    def profiles(self) -> dict[str, Profile]:
        """Every agent that may be named: the built-in ones and the project's own."""
        known = {kind: Profile(kind) for kind in AGENT_KINDS}  # type: ignore[arg-type]
        if self.agent_command:
            known["command"] = Profile(command=self.agent_command)
        for name, profile in self.agents.items():
            implied = name if name in AGENT_KINDS and not profile.command else ""
            known[name] = msgspec.structs.replace(profile, kind=profile.kind or implied)
        return known


@lru_cache(maxsize=2)
def parse(data: bytes, origin: str = FILE_NAME) -> Settings:
    table = load_toml(data, origin)
    try:
        _refuse_unknown(table, Settings, "")
        settings = msgspec.convert(msgspec.to_builtins(table), Settings)  # dates become text
        check_manifest(settings.loop)
        _check_agents(settings)
        _check_times(settings)
        _check_patterns(settings)
        _check_notify(settings.notify)
        if settings.land == "pr" and not settings.remote:
            raise SprintError('land = "pr" needs a remote; add remote = "origin"')
    except msgspec.ValidationError as error:
        raise SprintError(f"{origin}: {_explain(error)}") from None
    except SprintError as error:
        raise SprintError(f"{origin}: {error}") from None
    return settings


def load_toml(data: bytes, origin: str) -> dict[str, Any]:
    if len(data) > _MAX_BYTES:
        raise SprintError(f"{origin}: larger than 1 MB, the limit for settings; shorten it")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SprintError(f"{origin}: the encoding is not UTF-8; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SprintError(
            f'{origin}: not valid TOML: {error}; settings look like `name = "value"`'
        ) from None


def _refuse_unknown(table: object, shape: Any, prefix: str) -> None:
    """Walk the tables beside their types. Values of the wrong type are left to msgspec."""
    if isinstance(table, str) and "\0" in table:
        raise SprintError(f"`{prefix[:-1]}` holds a NUL character; remove it")
    if isinstance(table, list) and get_origin(shape) is tuple:
        for element in table:
            _refuse_unknown(element, get_args(shape)[0], prefix)
    if not isinstance(table, dict):
        return
    if get_origin(shape) is dict:
        for name, value in table.items():
            _refuse_unknown(value, get_args(shape)[1], f"{prefix}{name}.")
    elif isinstance(shape, type) and issubclass(shape, Struct):
        fields = shape.__annotations__
        for name, value in table.items():
            if name not in fields:
                misplaced = prefix and name in Settings.__struct_fields__
                fix = "move it above the first [table]" if misplaced else suggest(name, fields)
                raise SprintError(f"unknown setting {prefix + name!r}; {fix}")
            _refuse_unknown(value, fields[name], f"{prefix}{name}.")


def _explain(error: msgspec.ValidationError) -> str:
    problem, _, place = str(error).partition(" - at `$.")
    name = place.rstrip("`")
    if problem.startswith("Invalid enum value"):
        field = name.rpartition(".")[2]
        fields = Settings.__annotations__ | Profile.__annotations__ | LoopSpec.__annotations__
        choices = get_args(fields[field])
        value = problem.removeprefix("Invalid enum value ")
        return f"`{name}` cannot be {value}; {suggest(value, filter(None, choices))}"
    plain = {"str": "text in quotes", "int": "a whole number", "array": "a list in [brackets]"}
    plain |= {"float": "a number", "bool": "true or false", "object": "a table"}
    problem = re.sub(r"`(\w+)(?: \| null)?`", lambda kind: plain.get(kind[1], kind[1]), problem)
    return f"`{name}`: {problem[0].lower()}{problem[1:]}; correct it"


def _check_agents(settings: Settings) -> None:
    if settings.agent_command and settings.default_agent != "command":
        raise SprintError("both `agent` and `agent_command` are set; remove one")
    for name, profile in settings.profiles.items():
        if bool(profile.kind) == bool(profile.command):
            kinds = ", ".join(AGENT_KINDS)
            raise SprintError(f"[agents.{name}] needs either `kind` ({kinds}) or `command`")
    for setting in ("agent", "fallback", "last_attempt", "review"):
        require_agent(settings, getattr(settings, setting), f"`{setting}`")
    for spec in settings.loop:
        require_agent(settings, spec.agent, f"[[loop]] {spec.name}")


def require_agent(settings: Settings, name: str, place: str) -> None:
    if name and name not in settings.profiles:
        fix = suggest(name, settings.profiles)
        raise SprintError(f"{place} names no agent called {name!r}; {fix}")


def _check_patterns(settings: Settings) -> None:
    for setting in ("copy", "keep", "protect"):
        for pattern in getattr(settings, setting):
            is_outside = ".." in pattern.split("/") or pattern.startswith(("~", "./"))
            is_broken = not pattern.strip("!/ ") or pattern.endswith("\\")
            if is_outside or is_broken or (setting == "copy" and pattern.startswith(("/", ":"))):
                raise SprintError(
                    f"`{setting}` cannot match {pattern!r}; write a path from the top of the "
                    'repository, such as "config/*.yml"'
                )


def _check_notify(notify: Notify) -> None:
    for kind in notify.kinds:
        if kind not in (known := (*_NOTIFIED, *_NOT_NOTIFIED)):
            raise SprintError(f"`notify.kinds` has no kind {kind!r}; {suggest(kind, known)}")
    if not all("://" in url for url in notify.urls):
        raise SprintError("each of `notify.urls` begins with its service, as in ntfy://topic")


def _check_times(settings: Settings) -> None:
    if settings.every and settings.cron:
        raise SprintError("both `every` and `cron` are set; remove one")
    for setting in ("timeout", "silence", *(["every"] if settings.every else [])):
        try:
            seconds(getattr(settings, setting))
        except SprintError as error:
            raise SprintError(f"`{setting}`: {error}") from None
