"""A small disk that holds the repository and sprint's state, and really fills up."""

import pytest

from tests.integration.projects import VERIFY, buildable
from tests.support.repo import BUILD

pytestmark = pytest.mark.integration

FILL = 'cat /dev/zero > "$HOME/disk/filler" 2> /dev/null || true'
FILL_ONCE = f'if mkdir "$HOME/filled" 2> /dev/null; then {FILL}; fi'


@pytest.fixture
def project(machine):
    machine.mount_disk("disk", megabytes=32)
    machine.env["XDG_STATE_HOME"] = f"{machine.env['HOME']}/disk/state"
    return buildable(machine, "one", path="disk/project")


def free_space(machine):
    machine.run("rm", "disk/filler")


def assert_lands_once(project):
    project.sprint("run")
    assert [item for _, item in project.landings()] == ["one"]
    assert project.read("backlog.md").startswith("- [x] one")
    assert project.git("status", "--porcelain") == "?? sprint.toml"
    project.sprint("report", "--check")
    project.git("fsck")


def test_a_disk_that_is_full_before_the_firing(machine, project):
    project.sprint("init", "--agent-command", BUILD, "--attempts", "1")
    machine.run("sh", "-c", FILL)

    refusal = project.sprint("run", expect=1)
    assert "space" in refusal.stdout + refusal.stderr
    assert project.landings() == []

    free_space(machine)
    assert_lands_once(project)


@pytest.mark.parametrize(
    ("agent", "verify"),
    [(f"{BUILD}; {FILL_ONCE}", VERIFY), (BUILD, f"{FILL_ONCE}; {VERIFY}")],
    ids=["agent", "verify"],
)
def test_a_disk_that_fills_during_the_firing(machine, project, agent, verify):
    project.sprint("init", "--agent-command", agent, "--verify", verify, "--attempts", "1")

    project.sprint("run", expect=1)
    assert "is full" in project.json("status")["hold"]["reason"]

    free_space(machine)
    assert_lands_once(project)
