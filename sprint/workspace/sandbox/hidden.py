"""The places that a built-in sandbox hides, whether they exist yet or not."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sprint import agents
from sprint.system import files
from sprint.workspace.sandbox import places
from sprint.workspace.sandbox.places import real

# In the home folder. `.config` stands for XDG_CONFIG_HOME too.
_CREDENTIALS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".local/share/kwalletd"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker", ".config/containers", ".oci"),
    *(".terraform.d", ".vault-token", ".config/doctl", ".config/rclone", ".config/op"),
    *(".config/gh", ".config/glab-cli", ".config/hub", ".config/github-copilot"),
    *(".git-credentials", ".config/git/credentials", ".git-credential-cache"),
    *(".netrc", ".pypirc", ".pgpass", ".config/pypoetry/auth.toml"),
    *(".cargo/credentials", ".cargo/credentials.toml"),
    *(".gem/credentials", ".local/share/gem/credentials"),
    *(".mozilla", ".thunderbird", ".config/mozilla", ".config/google-chrome", ".config/chromium"),
    *(".config/BraveSoftware", ".config/microsoft-edge", ".var/app", "snap"),
    *(".Xauthority", ".bash_history", ".zsh_history", ".local/share/fish"),
    *("Library/Cookies", "Library/Safari", "Library/Application Support/Firefox"),
    *("Library/Application Support/Google", "Library/Application Support/BraveSoftware"),
    "Library/Keychains",
)
CREDENTIAL_PLACES = (
    *("GNUPGHOME", "GH_CONFIG_DIR", "KUBECONFIG", "DOCKER_CONFIG", "PASSWORD_STORE_DIR"),
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "XAUTHORITY", "XDG_RUNTIME_DIR"),
)
# Each may hold a remote's address with its token, or a git directory that does.
_IN_GIT_DIR = ("config", "config.worktree", "logs", "modules", "worktrees", "sprint")
_COPIES = (".lock", "~", ".bak", ".backup", ".old", ".orig")


def by_default(env: Mapping[str, str]) -> list[Path]:
    found = [*_credentials(), files.user_state(), *files.workspace_roots()]
    for cli in agents.CLIS.values():
        found += [f.path(e) for f in cli.state_folders for e in ({}, os.environ, env)]
        found += [Path.home() / name for name in cli.settings_in_home]
    return [place for place in dict.fromkeys(found) if not Path.home().is_relative_to(place)]


def in_git_dirs(git_dirs: Iterable[Path]) -> list[Path]:
    return [folder / name for folder in git_dirs for name in _IN_GIT_DIR]


def under_every_name(hidden: Iterable[Path]) -> Iterator[Path]:
    """Each place, the link that stands for it, and the copies that are made when it is saved."""
    for place in hidden:
        names = [real(place)]
        if places.is_link(place):
            names.append(real(place.parent) / place.name)
        yield from names
        if places.exists(place) and not places.is_folder(place):
            yield from (Path(f"{name}{suffix}") for name in names for suffix in _COPIES)


def _credentials() -> list[Path]:
    found = [Path.home() / name for name in _CREDENTIALS]
    if config := os.environ.get("XDG_CONFIG_HOME"):
        found += [Path(config, name[8:]) for name in _CREDENTIALS if name.startswith(".config/")]
    found += [file for folder in found for file in _linked_files(folder)]
    values = (os.environ.get(name, "") for name in CREDENTIAL_PLACES)
    found += [Path(each) for value in values for each in value.split(":") if each.startswith("/")]
    return found


def _linked_files(folder: Path) -> list[Path]:
    """The files in the home folder that its links lead to, as a dotfile manager leaves them."""
    targets = (real(entry) for entry in places.entries(folder) if places.is_link(entry))
    return [f for f in targets if real(Path.home()) in f.parents and not places.is_folder(f)]
