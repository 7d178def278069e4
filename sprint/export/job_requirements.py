"""What an exported job needs on a fresh machine: sprint, the agents' programs and their keys."""

import json
from collections.abc import Iterable
from importlib import metadata
from urllib.parse import urlsplit

from sprint import agents
from sprint.settings.schema import Settings
from sprint.system.errors import SprintError
from sprint.system.patterns import regex

DISTRIBUTION = "sprint-runner"
AGENT_PACKAGES = {program: agent.npm_requirement for program, agent in agents.CLIS.items()}

_VARIABLE = regex(r"[A-Z_][A-Z0-9_]*")
_RESERVED = regex(r"(GITHUB|JOB)_.*|HOME|PATH|USER")
_URL_OR_PATH = regex(r"(?:[\w.-]+(?:\[[\w, -]*\])? *@ *)?[a-z][a-z+]*://\S.*|\.{0,2}/.*|\.")
_LOGIN_IN_URL = regex(r"https?://[^/\s]*@")


def requirement(given: str | None, settings: Settings) -> str:
    """The requirement for pip. Never a bare name, which could install someone else's package."""
    if given is None:
        extras = "[notify]" if settings.notify.urls or settings.notify.url_command else ""
        return f"{DISTRIBUTION}{extras} @ {url}" if (url := _own_source()) else ""
    if _LOGIN_IN_URL.search(given):
        raise SprintError("--install has a login in its URL, which would be printed; remove it")
    if not _URL_OR_PATH.fullmatch(given):
        raise SprintError(
            "--install needs a URL or a path, since sprint is on no package index; write one "
            "like git+https://HOST/sprint.git@COMMIT or ./vendor/sprint"
        )
    return given


def keys_of(settings: Settings, agent: str) -> list[str]:
    """The variables that an agent logs in with, as far as the settings tell."""
    profile = settings.profiles[agent]
    named = [name for name in settings.credentials | profile.credentials if _is_usable(name)]
    usual = agents.describe(profile).usual_key(profile)
    return named or ([usual] if usual and usual not in profile.env else [])


def checked_secrets(names: Iterable[str]) -> list[str]:
    """Validate secret names. The error omits a bad name, since it may be the secret itself."""
    if not all(map(_is_usable, names := list(names))):
        raise SprintError(
            "--secret takes a name in capitals, such as NPM_TOKEN, and never a value; HOME, PATH, "
            "USER, GITHUB_* and JOB_* are taken"
        )
    return names


def _is_usable(name: str) -> bool:
    return bool(_VARIABLE.fullmatch(name)) and not _RESERVED.fullmatch(name)


def _own_source() -> str:
    """Where this copy was installed from, if another machine can fetch that without a login."""
    try:
        record = json.loads(metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "")
        url: str = record["url"]
        parts = urlsplit(url)
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return ""
    if parts.scheme != "https" or "@" in parts.netloc or parts.query:
        return ""
    if checkout := record.get("vcs_info"):
        url = f"{checkout['vcs']}+{url}@{checkout['commit_id']}"
    return f"{url}#subdirectory={record['subdirectory']}" if "subdirectory" in record else url
