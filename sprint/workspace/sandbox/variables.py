"""The environment of a command inside a built-in sandbox."""

import re
from collections.abc import Mapping

from sprint.workspace.sandbox.executor import Scope
from sprint.workspace.sandbox.hidden import CREDENTIAL_PLACES

# Patterns, in any case.
_WITHHELD = (
    *CREDENTIAL_PLACES,
    *("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "TMUX"),
    *("DISPLAY", "WAYLAND_DISPLAY", "GIT_ASKPASS", "SSH_ASKPASS"),
    *("(GH|GITHUB)(_ENTERPRISE)?_TOKEN", "GITLAB(_ACCESS)?_TOKEN", "GL_TOKEN", "VAULT_TOKEN"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET"),
    # For publishing packages.
    *("NPM_TOKEN", "(NODE|NPM|YARN_NPM)_AUTH_(TOKEN|IDENT)", "JSR_TOKEN", "VSCE_PAT", "OVSX_PAT"),
    *("NPM_CONFIG_(.*_)?(AUTH|AUTHTOKEN|TOKEN|PASSWORD|OTP)", "(TEST_?)?PYPI_(.*TOKEN|PASSWORD)"),
    *("TWINE_.*", "(UV|PDM)_PUBLISH_.*", "POETRY_PYPI_TOKEN_.*", "POETRY_HTTP_BASIC_PYPI_.*"),
    *("HATCH_INDEX_AUTH", "FLIT_PASSWORD", "MATURIN_(PYPI_TOKEN|PASSWORD)", "ANACONDA_API_TOKEN"),
    *("CARGO_REGISTRY_TOKEN", "CARGO_REGISTRIES_.*_TOKEN", "(GEM_HOST|RUBYGEMS)_API_KEY"),
    *("(NUGET|HEX)_API_KEY", "COCOAPODS_TRUNK_TOKEN", "CLOJARS_PASSWORD"),
    *("GRADLE_PUBLISH_(KEY|SECRET)", "(SONATYPE|OSSRH)_(PASSWORD|TOKEN)", "MAVEN_GPG_.*"),
    *("DOCKER(HUB)?_(PASSWORD|TOKEN)", "DOCKER_AUTH_CONFIG"),
)
# Each of these is set to a folder of its own in the project's cache.
_CACHES = (
    *("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "PRE_COMMIT_HOME"),
    *("npm_config_cache", "npm_config_devdir", "PNPM_HOME", "COREPACK_HOME", "DENO_DIR"),
    *("YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER", "BUN_INSTALL_CACHE_DIR"),
    *("CARGO_HOME", "GOPATH", "GOMODCACHE", "GOCACHE", "GRADLE_USER_HOME", "NUGET_PACKAGES"),
    *("DOTNET_CLI_HOME", "COMPOSER_CACHE_DIR", "HEX_HOME", "CCACHE_DIR"),
    *("WORKON_HOME", "PIPENV_CACHE_DIR", "MAVEN_USER_HOME"),
)


def environment(scope: Scope, inherited: Mapping[str, str]) -> dict[str, str]:
    """Without the user's tokens and sockets, and with caches that nothing outside ever uses."""
    withheld = re.compile("|".join(_WITHHELD), re.IGNORECASE)
    env = {name: value for name, value in inherited.items() if not withheld.fullmatch(name)}
    env.pop("NPM_CONFIG_CACHE", None)
    caches = {name: str(scope.cache / name.lower()) for name in _CACHES}
    maven = f"{env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={scope.cache / 'maven'}".strip()
    return env | caches | {"MAVEN_OPTS": maven, "UV_LINK_MODE": "copy"}
