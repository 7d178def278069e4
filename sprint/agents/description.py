"""All that the rest of sprint knows about a kind of agent."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from sprint.agents.protocol import Agent
from sprint.settings.schema import Profile
from sprint.system.process import Interrupt

_ALLOW_LIST = "edit its workspace, and run git, file commands and the project's own tools{allow}"
# What any CLI's settings may refer to, and the folders in which one may be installed.
COMMON_SETTINGS = (
    *("*.md", "*.sh", "*.py", "*.js", "agents", "commands", "hooks", "plugins", "rules"),
    *("scripts", "skills", "bin", "local", "packages"),
)


class StateFolder(Struct, frozen=True):
    """A folder of a CLI's own, as a sandbox needs to know it."""

    in_home: str
    variable: str  # that moves it
    below_variable: str = ""
    settings: tuple[str, ...] = ()  # patterns for what runs or steers code, and so is read-only
    logins: tuple[str, ...] = ()  # files that the CLI renews

    def path(self, env: Mapping[str, str]) -> Path:
        moved = env.get(self.variable)
        return Path(moved, self.below_variable) if moved else Path.home() / self.in_home

    def existing_settings(self, folder: Path) -> list[Path]:
        found = {path for pattern in self.settings for path in folder.glob(pattern)}
        return sorted(path for path in found if path.exists())


class Description(Struct, frozen=True):
    name: str  # as its makers write it
    program: str  # for a built-in CLI also its `kind` in the settings; empty for a shell command
    create: Callable[[Profile], Agent]
    package: str = ""  # on npm
    tested_version: str = ""  # which the integration tests and exported jobs install
    least_version: str = ""  # if an older one is known to fail
    key_variables: tuple[str, ...] = ()  # that it can log in with, the usual one first
    provider_keys: Mapping[str, str] = {}  # for `model = "provider/name"`
    hosts: tuple[str, ...] = ()  # of its model and its login, as `sandbox.network` has them
    url_variables: tuple[str, ...] = ()  # that name another
    state_folders: tuple[StateFolder, ...] = ()
    settings_in_home: tuple[str, ...] = ()  # files that are outside those folders
    takes_instructions: bool = False
    reports_usd: bool = True
    interrupt: Interrupt = Interrupt.NOBODY  # so that it reports its cost when it is stopped
    sandbox_probe: tuple[str, ...] = ()  # a command that fails if its own sandbox cannot start
    acp_env: Mapping[str, str] = {}  # for when it is started through ACP
    resumes_in_any_folder: bool = False  # others fail, or go on working in the old folder
    refuses_full_permissions_to_root: bool = False
    default_permissions: str = _ALLOW_LIST  # what it may do, in words

    @property
    def npm_requirement(self) -> str:
        return f"{self.package}@{self.tested_version}"

    def usual_key(self, profile: Profile) -> str:
        """The variable that this profile most likely logs in with."""
        provider = profile.model.partition("/")[0]
        return self.provider_keys.get(provider) or next(iter(self.key_variables), "")
