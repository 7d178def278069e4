"""What a test needs from the machine. Without it the test is skipped, or fails in CI."""

import os
import shutil
from pathlib import Path

import pytest

from tests.conftest import OUTER_ENVIRONMENT

CHECKOUT = Path(__file__).resolve().parents[2]
SYSTEM_PATH = os.pathsep.join([OUTER_ENVIRONMENT["PATH"], "/usr/sbin", "/sbin"])


def require(condition, reason):
    if not condition:
        (pytest.fail if OUTER_ENVIRONMENT.get("CI") else pytest.skip)(reason)


def program(name):
    found = shutil.which(name, path=SYSTEM_PATH)
    require(found, f"`{name}` is not installed")
    return Path(found)


def agent_programs():
    """The folder of the pinned agent CLIs, if any. An agent on the outer PATH is never used."""
    folder = OUTER_ENVIRONMENT.get("SPRINT_TEST_AGENTS")
    return Path(folder).resolve() if folder else None


def pinned_gh():
    """The `gh` that was installed for the tests, if any. One on the outer PATH is never used."""
    path = OUTER_ENVIRONMENT.get("SPRINT_TEST_GH")
    return Path(path).resolve() if path else None


def npm_file(path):
    """A file of a package that was installed beside the agent CLIs."""
    folder = agent_programs()
    require(folder and (folder.parent / path).exists(), f"`nox -s integration` installs {path}")
    return folder.parent / path


def agent_program(name):
    folder = agent_programs()
    hint = "`nox -s integration` installs it with npm"
    require(folder and (folder / name).exists(), f"SPRINT_TEST_AGENTS has no `{name}`; {hint}")
    return folder / name
