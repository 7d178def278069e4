"""What runs or steers code later, and so stays read-only in a place that may be written."""

import os
import re
import sys
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

import platformdirs

from sprint import agents
from sprint.settings import config
from sprint.store import known_projects
from sprint.system import files
from sprint.system.debug import ignoring
from sprint.system.errors import SprintError
from sprint.system.git import Git, pairs
from sprint.system.patterns import regex
from sprint.workspace.sandbox import places
from sprint.workspace.sandbox.executor import Scope
from sprint.workspace.sandbox.places import real


class Placeholder(Enum):
    """What can stand at an absent place without changing what its readers do."""

    NONE = auto()
    FOLDER = auto()
    FILE = auto()


_AGENT_FOLDERS = (".claude", ".codex", ".gemini", ".opencode")
_IN_A_PROJECT = (config.FILE_NAME, "loop.md", ".pre-commit-config.yaml", ".husky", *_AGENT_FOLDERS)
# Patterns.
_IN_ANY_FOLDER = (
    *(*_IN_A_PROJECT, ".git", ".gitmodules", ".mcp.json", "opencode.json*"),
    *("lefthook*", ".lefthook*", ".config/lefthook*", ".huskyrc*", "prek.toml"),
)
_IN_HOME = (
    *(".profile", ".bash_profile", ".bash_login", ".bashrc", ".zshenv", ".zprofile", ".zshrc"),
    *(".config/fish", ".config/husky", ".config/systemd", ".config/autostart"),
    *(".cache/pre-commit", "Library/LaunchAgents"),
)
_INCLUDE = regex(r"include(?:if\..*)?\.path")
_COMMAND = regex(r"hook\..*\.command|core\.fsmonitor|filter\..*\.(?:clean|smudge|process)")
Protected = dict[Path, Placeholder]


def find(scope: Scope) -> Protected:
    """The places as their readers name them, so a link may be on the way to one."""
    writable = places.writable(scope)
    if not writable:
        return {}
    found, checkouts = _of_the_user(), _checkouts(scope, writable)
    for folder in writable:
        found = _in_folder(folder) | found
    for checkout in checkouts:
        found |= _in_folder(checkout) | _of_project(checkout, scope.prompts)
    for folder in {*checkouts, *writable}:
        found |= _of_git(folder)
    return found


def names_in_repository(checkout: Path, prompts: str) -> list[str]:
    """The paths that lead to the settings and the prompts, from the top of a repository."""
    top, found = real(checkout), []
    for place in (top / config.FILE_NAME, *_prompts(top, prompts)):
        found += [Path(os.path.normpath(place)), real(place), *places.links_to(place)]
    return [str(place.relative_to(top)) for place in found if top in place.parents]


def _checkouts(scope: Scope, writable: list[Path]) -> set[Path]:
    """This project's checkout, and each other one that can be written to."""
    others = [known.root for known in known_projects.everything()]
    others += places.linked_worktrees(scope.git_dir)
    found = {scope.checkout}
    for folder in filter(places.is_folder, others):
        if any(place.is_relative_to(folder) or place in folder.parents for place in writable):
            found.add(folder)
    return found


def _of_the_user() -> Protected:
    home = Path.home()
    programs = [Path(folder) for folder in os.get_exec_path() if folder.startswith("/")]
    programs += [Path(sys.prefix), Path(__file__).parents[2], files.bundled("prompts")]
    found = dict.fromkeys([*programs, *(home / name for name in _IN_HOME)], Placeholder.NONE)
    for cli in agents.CLIS.values():
        found |= {home / name: Placeholder.NONE for name in cli.settings_in_home}
        for state in cli.state_folders:
            folder = state.path(os.environ)
            found[folder] = Placeholder.FOLDER
            found |= dict.fromkeys(state.existing_settings(folder), Placeholder.NONE)
    git_folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    git_file = Path(os.environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig")
    found |= _with_content(platformdirs.user_config_path("sprint"))
    return found | {git_folder: Placeholder.FOLDER, git_file.absolute(): Placeholder.FILE}


def _in_folder(folder: Path) -> Protected:
    found = [place for pattern in _IN_ANY_FOLDER for place in folder.glob(pattern)]
    for tree in places.with_submodules(folder):
        found += [tree / ".git", tree / ".gitmodules"]
    return dict.fromkeys([*found, *places.git_dirs(folder)], Placeholder.NONE)


def _of_project(checkout: Path, prompts: str) -> Protected:
    found = {checkout / name: Placeholder.FOLDER for name in _IN_A_PROJECT}
    with ignoring("its settings are on another branch, or are not valid", OSError, SprintError):
        prompts = config.parse((checkout / config.FILE_NAME).read_bytes()).prompts
    for place in _prompts(checkout, prompts):
        found[place] = Placeholder.FOLDER
    return found


def _prompts(checkout: Path, setting: str) -> list[Path]:
    """The folder and its templates, which may be links. At the top, only the templates count."""
    folder = checkout / setting
    templates = [folder / file.name for file in files.bundled("prompts").glob("*.md")]
    if real(checkout).is_relative_to(real(folder)):
        return templates
    return [folder, *filter(places.is_link, templates)]


def _of_git(folder: Path) -> Protected:
    """The hooks of the repository that a folder is in, its settings, and the scripts they name."""
    git = Git(folder, options=())
    query = ("--path-format=absolute", "--show-toplevel", "--git-common-dir")
    if (reply := git.run("rev-parse", *query)).status:
        return {}
    top, common = map(Path, reply.text.split("\n", 1))
    found = _with_content(common / "hooks")
    for origin, entry in pairs(git.fields("config", "--list", "--show-origin", "-z")):
        file = top / origin.removeprefix("file:")
        name, _, value = entry.partition("\n")
        found.setdefault(file, Placeholder.NONE)
        if _INCLUDE.fullmatch(name):
            found[file.parent / places.expanded(value)] = Placeholder.FILE
        elif name == "core.hookspath" and value:
            found |= _with_content(top / places.expanded(value))
        elif _COMMAND.fullmatch(name):
            found |= dict.fromkeys(_scripts(top, value), Placeholder.NONE)
    return found


def _scripts(top: Path, command: str) -> Iterator[Path]:
    for word in re.findall(r"""[^\s"';&|<>]+""", command):
        if os.path.isfile(file := top / places.expanded(word)):  # noqa: PTH113
            yield file


def _with_content(folder: Path) -> Protected:
    """A folder and its entries, since each may be a link to somewhere else."""
    return {folder: Placeholder.FOLDER} | dict.fromkeys(places.entries(folder), Placeholder.NONE)
