"""Linking the user's installed browsers and toolchain settings into the sandbox's own caches.

The links lead to places that are read-only inside. Other versions can be installed beside them.
"""

import os
from pathlib import Path

import platformdirs

from sprint.system.debug import ignoring


def link_into(cache: Path) -> None:
    for name, folder, patterns in _installed():
        for found in (path for pattern in patterns for path in folder.glob(pattern)):
            with ignoring("it is there already, or a command has put something else", OSError):
                _link(cache, Path(name, found.relative_to(folder)), found)


def _installed() -> list[tuple[str, Path, tuple[str, ...]]]:
    """The folder in the sandbox's cache, the user's own, and what to link from it."""
    caches = platformdirs.user_cache_path()
    gradle = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    maven = Path(os.environ.get("MAVEN_USER_HOME") or Path.home() / ".m2")
    return [
        ("xdg_cache_home/ms-playwright", caches / "ms-playwright", ("[a-z]*-*",)),
        ("xdg_cache_home/Cypress", caches / "Cypress", ("[0-9]*",)),
        ("gradle_user_home", gradle, ("gradle.properties", "init.gradle*", "init.d", "jdks/*/")),
        ("maven_user_home", maven, ("wrapper/dists/*/*",)),
    ]


def _link(top: Path, path: Path, target: Path) -> None:
    """Follows no link on the way, since another sandbox may be changing these folders."""
    folder = os.open(top, os.O_DIRECTORY)
    try:
        for name in path.parent.parts:
            with ignoring("it is opened next", FileExistsError):
                os.mkdir(name, dir_fd=folder)
            inner = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        os.symlink(target, path.name, dir_fd=folder)
    finally:
        os.close(folder)
