"""What a worktree holds that its commit does not: submodules, and installed packages."""

from collections.abc import Iterable
from pathlib import Path

from sprint.system.git import Git
from sprint.system.text import digest

_PACKAGE_FOLDERS = ("node_modules", ".venv", "venv")


def packages(top: Path, made_by_setup: Iterable[str]) -> dict[str, str]:
    """For each folder of Node or Python packages, a fingerprint of which ones it holds."""
    found = {}
    for name in {*_PACKAGE_FOLDERS, *(path[:-1] for path in made_by_setup if path[-1] == "/")}:
        is_node = name.endswith("node_modules")
        patterns = ("[!.]*", "@*/*") if is_node else ("lib/python*/site-packages/*.dist-info",)
        if held := sorted(path for pattern in patterns for path in (top / name).glob(pattern)):
            found[name] = digest(*held)
    return found


def submodules(git: Git) -> dict[str, str]:
    """For each submodule, a fingerprint of what in it no other clone could fetch."""
    if not (git.directory / ".gitmodules").is_file():
        return {}
    listing = git.run("config", "--file=.gitmodules", "-z", "--get-regexp", r"\.path$").text
    paths = [entry.partition("\n")[2] for entry in listing.split("\0") if entry]
    return {path: _unpublished(git.directory / path) for path in paths}


def _unpublished(folder: Path) -> str:
    if not (folder / ".git").exists():
        return " ".join(sorted(path.name for path in folder.glob("*")))
    git = Git(folder)
    commits = git.run("rev-list", "-1", "HEAD", "--not", "--remotes", "--tags").text
    return commits + git.run("status", "--porcelain", "--", ":!*.pyc").text
