"""All that the rest of sprint knows about a kind of agent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sprint.agents.protocol import Agent
from sprint.settings.schema import Profile

_ALLOW_LIST = "edit its worktree (no sandbox), and run verify, setup, checks, read-only git{allow}"


@dataclass(frozen=True)
class Description:
    name: str  # as its makers write it
    program: str  # also its `kind` in the settings; empty for a shell command
    create: Callable[[Profile], Agent]
    package: str = ""  # on npm
    tested_version: str = ""  # which the integration tests and exported jobs install
    key_variables: tuple[str, ...] = ()  # that it can log in with, the usual one first
    provider_keys: Mapping[str, str] = field(default_factory=dict)  # for `model = "provider/name"`
    location_variables: tuple[str, ...] = ()  # that say where its own files are
    reports_usd: bool = True
    refuses_full_permissions_to_root: bool = False
    default_permissions: str = _ALLOW_LIST  # what it may do, in words

    @property
    def npm_requirement(self) -> str:
        return f"{self.package}@{self.tested_version}"

    def usual_key(self, profile: Profile) -> str:
        """The variable that this profile most likely logs in with."""
        provider = profile.model.partition("/")[0]
        return self.provider_keys.get(provider) or next(iter(self.key_variables), "")
