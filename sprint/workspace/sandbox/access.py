"""What a command may read and write inside a built-in sandbox."""

import os
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from pathlib import Path

from sprint import agents
from sprint.system import files
from sprint.workspace.sandbox.executor import Scope

# In the home folder. `.config` stands for XDG_CONFIG_HOME too.
_CREDENTIALS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".local/share/kwalletd"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".config/containers", ".oci"),
    *(".terraform.d", ".vault-token", ".config/doctl", ".config/rclone", ".config/op"),
    *(".config/gh", ".config/glab-cli", ".config/hub", ".config/github-copilot"),
    *(".git-credentials", ".config/git/credentials", ".netrc", ".pypirc", ".pgpass"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".mozilla", ".thunderbird", ".config/mozilla", ".config/google-chrome", ".config/chromium"),
    *(".config/BraveSoftware", ".config/microsoft-edge", ".var/app", "snap"),
    *(".Xauthority", ".bash_history", ".zsh_history", ".local/share/fish"),
    *("Library/Cookies", "Library/Safari", "Library/Application Support/Firefox"),
    *("Library/Application Support/Google", "Library/Application Support/BraveSoftware"),
)
_CREDENTIAL_PLACES = (
    *("GNUPGHOME", "GH_CONFIG_DIR", "KUBECONFIG", "DOCKER_CONFIG", "PASSWORD_STORE_DIR"),
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "XAUTHORITY", "XDG_RUNTIME_DIR"),
)
_WITHHELD_VARIABLES = (
    *_CREDENTIAL_PLACES,
    *("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "TMUX"),
    *("DISPLAY", "WAYLAND_DISPLAY", "GIT_ASKPASS", "SSH_ASKPASS"),
    *("GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN", "VAULT_TOKEN"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET"),
)
# Each of these is set to a folder of its own in the project's cache.
_CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "PRE_COMMIT_HOME"),
    *("npm_config_cache", "npm_config_devdir", "PNPM_HOME", "COREPACK_HOME", "DENO_DIR"),
    *("YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER", "BUN_INSTALL_CACHE_DIR"),
    *("CARGO_HOME", "GOPATH", "GOMODCACHE", "GOCACHE", "GRADLE_USER_HOME", "NUGET_PACKAGES"),
    *("DOTNET_CLI_HOME", "COMPOSER_CACHE_DIR", "HEX_HOME", "CCACHE_DIR"),
)


class Access(Enum):
    HIDE = auto()
    READ = auto()
    WRITE = auto()


def rules(scope: Scope, env: Mapping[str, str]) -> dict[Path, Access]:
    """All else may be read. Where places are nested, the rule for the innermost one holds."""
    settings, git_dir = scope.settings, scope.git_dir
    hidden, opened = _named(scope, settings.hide), _named(scope, settings.write)
    is_checkout_hidden = any(scope.checkout.is_relative_to(place) for place in hidden)
    in_git_dir = (git_dir / "sprint", git_dir / "config")  # which may hold a token
    for place in (scope.cache, *opened):
        if not place.exists():
            place.mkdir(parents=True, exist_ok=True)
    groups = (
        (
            Access.READ,
            [git_dir, *_alternates(git_dir), *[scope.checkout] * (not is_checkout_hidden)],
        ),
        (
            Access.HIDE,
            [*_credentials(env), files.user_state(), *files.workspace_roots(), *in_git_dir],
        ),
        (Access.READ, _named(scope, settings.read)),
        (Access.WRITE, opened),
        (Access.HIDE, hidden),
        (Access.WRITE, [scope.workspace, scope.cache]),
    )
    return {real(place): access for access, group in groups for place in group if _exists(place)}


def environment(scope: Scope, inherited: Mapping[str, str]) -> dict[str, str]:
    """Without the user's tokens and sockets, and with caches that nothing outside ever uses."""
    env = {name: value for name, value in inherited.items() if name not in _WITHHELD_VARIABLES}
    env.pop("NPM_CONFIG_CACHE", None)
    caches = {name: str(scope.cache / name.lower()) for name in _CACHE_VARIABLES}
    maven = f"{env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={scope.cache / 'maven'}".strip()
    return env | caches | {"MAVEN_OPTS": maven, "UV_LINK_MODE": "copy"}


def opened_by_settings(scope: Scope) -> list[Path]:
    return _named(scope, (*scope.settings.read, *scope.settings.write))


def real(place: Path) -> Path:
    return Path(os.path.realpath(place))


def _exists(place: Path) -> bool:
    return os.access(place, os.F_OK)


def _named(scope: Scope, names: Iterable[str]) -> list[Path]:
    return [real(scope.checkout / Path(name).expanduser()) for name in names]


def _credentials(env: Mapping[str, str]) -> list[Path]:
    config = os.environ.get("XDG_CONFIG_HOME")
    places = [Path.home() / name for name in _CREDENTIALS]
    places += [Path(config, n[8:]) for n in _CREDENTIALS if config and n.startswith(".config/")]
    values = (os.environ.get(name, "") for name in _CREDENTIAL_PLACES)
    places += [Path(each) for value in values for each in value.split(":") if each.startswith("/")]
    for cli in agents.CLIS.values():
        places += [f.path(e) for f in cli.state_folders for e in ({}, os.environ, env)]
        places += [Path.home() / name for name in cli.settings_in_home]
    return [place for place in places if not Path.home().is_relative_to(place)]


def _alternates(git_dir: Path) -> list[Path]:
    """The repositories whose objects the user's own borrows."""
    file = git_dir / "objects/info/alternates"
    lines = os.fsdecode(file.read_bytes()).splitlines() if file.is_file() else []
    return [git_dir / "objects" / line for line in lines if line and not line.startswith("#")]
