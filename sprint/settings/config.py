"""Reading `sprint.toml`, and explaining what is wrong with it."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct

from sprint.settings import hosts
from sprint.settings.loop_spec import LoopSpec, check_manifest
from sprint.settings.message_kinds import MessageKind
from sprint.settings.schema import AGENT_KINDS, Notify, Profile, Sandbox, Settings
from sprint.system import gitignore
from sprint.system.clock import seconds
from sprint.system.errors import SettingsError, SprintError, suggest

FILE_NAME = "sprint.toml"
MAX_BYTES = 1_000_000

_Shape = TypeVar("_Shape", bound=Struct)
_MAX_SERVICES = 20


@lru_cache(maxsize=2)
def parse(data: bytes, origin: str = FILE_NAME) -> Settings:
    table = load_toml(data, origin)
    with explaining_mistakes(origin):
        settings = convert(table, Settings)
        check_manifest(settings.loop)
        _check_agents(settings)
        _check_times(settings)
        _check_patterns(settings)
        check_notify(settings.notify)
        _check_sandbox(settings.sandbox)
        _check_network(settings.sandbox)
        _check_services(settings)
        if settings.sandbox.enabled and "permissions" not in table:
            settings = msgspec.structs.replace(settings, permissions="full")
        if settings.land == "pr" and not settings.remote:
            raise SettingsError('land = "pr" needs a remote; add remote = "origin"')
    return settings


def convert(table: dict[str, Any], shape: type[_Shape]) -> _Shape:
    """Check a file's names and types, and return its settings."""
    _refuse_unknown(table, shape, "", shape.__struct_fields__)
    return msgspec.convert(msgspec.to_builtins(table), shape)  # dates become text


@contextmanager
def explaining_mistakes(origin: str) -> Iterator[None]:
    """Raise what the block finds wrong as a `SettingsError` that names the file."""
    try:
        yield
    except msgspec.ValidationError as error:
        raise SettingsError(f"{origin}: {_explain(error)}") from None
    except SprintError as error:
        raise SettingsError(f"{origin}: {error}") from None


def load_toml(data: bytes, origin: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise SettingsError(f"{origin}: larger than 1 MB, the limit for settings; shorten it")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SettingsError(f"{origin}: the encoding is not UTF-8; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(
            f'{origin}: not valid TOML: {error}; settings look like `name = "value"`'
        ) from None


def _refuse_unknown(table: object, shape: Any, prefix: str, top_names: tuple[str, ...]) -> None:
    """Walk the tables beside their types. Values of the wrong type are left to msgspec."""
    if isinstance(table, str) and "\0" in table:
        raise SettingsError(f"`{prefix[:-1]}` holds a NUL character; remove it")
    if isinstance(table, list) and get_origin(shape) is tuple:
        for element in table:
            _refuse_unknown(element, get_args(shape)[0], prefix, top_names)
    if not isinstance(table, dict):
        return
    if get_origin(shape) is dict:
        for name, value in table.items():
            _refuse_unknown(value, get_args(shape)[1], f"{prefix}{name}.", top_names)
    elif isinstance(shape, type) and issubclass(shape, Struct):
        types = (shape.__annotations__[name] for name in shape.__struct_fields__)
        fields = dict(zip(shape.__struct_encode_fields__, types, strict=True))
        for name, value in table.items():
            if name not in fields:
                misplaced = prefix and name in top_names
                fix = "move it above the first [table]" if misplaced else suggest(name, fields)
                raise SettingsError(f"unknown setting {prefix + name!r}; {fix}")
            _refuse_unknown(value, fields[name], f"{prefix}{name}.", top_names)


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
        raise SettingsError("both `agent` and `agent_command` are set; remove one")
    for name, profile in settings.profiles.items():
        if profile.kind == "acp":
            _check_acp_command(name, profile.command)
        elif bool(profile.kind) == bool(profile.command):
            kinds = ", ".join(AGENT_KINDS)
            raise SettingsError(f"[agents.{name}] needs either `kind` ({kinds}) or `command`")
    for setting in ("agent", "fallback", "last_attempt", "review", "audit"):
        require_agent(settings, getattr(settings, setting), f"`{setting}`")
    for spec in settings.loop:
        require_agent(settings, spec.agent, f"[[loop]] {spec.name}")


def _check_acp_command(name: str, command: str) -> None:
    try:
        if not shlex.split(command):
            raise ValueError("it is missing")
    except ValueError as error:
        advice = 'give a program and its arguments, such as "gemini --acp"'
        raise SettingsError(f"`command` of [agents.{name}]: {error}; {advice}") from None


def require_agent(settings: Settings, name: str, place: str) -> None:
    if name and name not in settings.profiles:
        fix = suggest(name, settings.profiles)
        raise SettingsError(f"{place} names no agent called {name!r}; {fix}")


def _check_patterns(settings: Settings) -> None:
    for setting in ("copy", "judges", "keep", "protect", "setup_inputs"):
        for pattern in getattr(settings, setting) or ():
            if not _can_match(pattern) or (setting == "copy" and pattern.startswith(("/", ":"))):
                raise SettingsError(
                    f"`{setting}` cannot match {pattern!r}; write a path from the top of the "
                    'repository, such as "config/*.yml"'
                )


def _can_match(pattern: str) -> bool:
    is_outside = ".." in pattern.split("/") or pattern.startswith(("~", "./"))
    if is_outside or not pattern.strip("!/ "):
        return False
    return gitignore.is_well_formed(pattern)


def _check_sandbox(sandbox: Sandbox) -> None:
    for setting in ("write", "hide", "read"):
        for place in getattr(sandbox, setting):
            if sandbox.command:
                raise SettingsError(
                    f"`sandbox.{setting}` has no effect on `sandbox.command`, which decides all "
                    "access itself; remove one"
                )
            if not place.strip("/ ") or re.search(r"^~[^/]|[*$]", place):
                raise SettingsError(
                    f"`sandbox.{setting}` cannot be {place!r}; name one file or folder, such as "
                    '"~/data", with no wildcard or variable'
                )
    if sandbox.command and not sandbox.command[0]:
        raise SettingsError('`sandbox.command` must begin with a program, as in ["srt"]')


def _check_network(sandbox: Sandbox) -> None:
    if sandbox.network is not None and sandbox.command:
        raise SettingsError(
            "`sandbox.network` has no effect on `sandbox.command`, which decides all by itself; "
            "remove one of the two"
        )
    if sandbox.network is not None and not sandbox.enabled:
        raise SettingsError(
            "`sandbox.network` cannot be enforced while the sandbox is off; remove it, or set "
            "`sandbox.enabled = true`"
        )
    for entry in sandbox.network or ():
        try:
            host = hosts.parse(entry)
        except ValueError:
            raise SettingsError(
                f"`sandbox.network` cannot have {entry!r}; write a host, with or without a port, "
                'such as "*.example.com" or "127.0.0.1:5432"'
            ) from None
        if host.is_loopback and (host.port or 0) < hosts.FIRST_UNPRIVILEGED_PORT:
            raise SettingsError(
                f"`sandbox.network` cannot have {entry!r}; a server on this machine needs a port "
                f'of {hosts.FIRST_UNPRIVILEGED_PORT} or more, as in "127.0.0.1:5432"'
            )


def _check_services(settings: Settings) -> None:
    if len(settings.services) > _MAX_SERVICES:
        raise SettingsError(f"there are over {_MAX_SERVICES} services; start several by one script")
    for name in settings.services:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise SettingsError(
                f"a service cannot be called {name!r}, since its name goes into a variable; use "
                "small letters, digits and _"
            )


def check_notify(notify: Notify) -> None:
    for kind in notify.kinds:
        if kind not in (known := [each.value for each in MessageKind]):
            raise SettingsError(f"`notify.kinds` has no kind {kind!r}; {suggest(kind, known)}")
    if not all("://" in url for url in notify.urls):
        raise SettingsError("each of `notify.urls` begins with its service, as in ntfy://topic")


def _check_times(settings: Settings) -> None:
    if settings.every and settings.cron:
        raise SettingsError("both `every` and `cron` are set; remove one")
    for setting in ("timeout", "silence", *(["every"] if settings.every else [])):
        try:
            seconds(getattr(settings, setting))
        except SprintError as error:
            raise SettingsError(f"`{setting}`: {error}") from None
