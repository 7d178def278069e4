"""Credentials that commands print at firing time, so that none is stored."""

from collections.abc import Mapping
from pathlib import Path

from sprint.settings.schema import Profile, Settings
from sprint.store.endings import Held
from sprint.store.records import HoldKind
from sprint.system import process
from sprint.system.secrets import Secrets
from sprint.system.text import one_line

_TIMEOUT = 60


def agent_variables(
    settings: Settings, profile: Profile, env: Mapping[str, str], checkout: Path, secrets: Secrets
) -> dict[str, str]:
    """What only the agent gets, and `setup` and `verify` do not. The commands run in `env`."""
    secrets.guess(profile.env)
    fetched = {}
    for name, command in (settings.credentials | profile.credentials).items():
        job = process.Command(process.shell(command), checkout, env)
        ending, value, error = process.capture(job, _TIMEOUT)
        secrets.add(name, value)
        if not ending.ok or not value.strip() or "\0" in value:
            problem = "printed no value" if ending.ok else f"{ending}: {one_line(error, 200)}"
            raise Held(HoldKind.LOGIN, f"the `credentials` command for {name} {problem}")
        fetched[name] = value.strip()
    return profile.env | fetched
