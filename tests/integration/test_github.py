"""The real `gh`, against a fake GitHub on the machine's loopback."""

import subprocess

import pytest

from tests.integration import needs
from tests.integration.github import HOSTS, Team
from tests.support import fake_github
from tests.support.repo import boxes

pytestmark = pytest.mark.integration


@pytest.fixture
def team(machine):
    return Team(machine, {"backlog.md": boxes("a", "b")})


@pytest.fixture
def project(team):
    return team.project


def test_requests_are_opened_and_the_backlog_follows_a_merge_and_a_close(team, project):
    project.sprint("run", expect=1)
    merged, closed = team.state()["pulls"]
    assert (merged["title"], merged["baseRefName"]) == ("feat: a", "main")
    team.origin("update-ref", "refs/heads/main", merged["headRefName"])
    team.state(pulls=[merged | {"state": "MERGED"}, closed | {"state": "CLOSED"}])
    project.sprint("fire")
    assert [item["state"] for item in project.json("list")["items"]] == ["done", "parked"]
    assert team.origin("show", "main:backlog.md").startswith("- [x] a")
    assert team.origin("branch", "--format=%(refname:short)") == "main"


def test_a_failed_login_is_found_by_doctor_and_holds_without_losing_the_work(team, project):
    assert "gh auth" not in project.sprint("doctor", "--here").stdout
    team.log_in("expired")
    assert "gh auth login" in project.sprint("doctor", "--here", expect=1).stdout
    project.sprint("fire")
    assert project.json("status")["hold"]["kind"] == "login"
    team.log_in()
    project.sprint("resume")
    project.sprint("fire")
    assert [pull["title"] for pull in team.state()["pulls"]] == ["feat: a"]


def test_a_forks_request_of_the_same_name_is_not_taken_for_ours(team, project):
    head = f"sprint/{project.json('list')['items'][0]['id']}-1"
    theirs = {"id": "PR101", "number": 101, "url": f"{fake_github.REPOSITORY}/pull/101"}
    theirs["state"] = "OPEN"
    theirs |= {"headRefName": head, "baseRefName": "main", "isCrossRepository": True}
    theirs["headRepositoryOwner"] = {"__typename": "User", "id": "U2", "login": "stranger"}
    team.state(pulls=[theirs])
    project.sprint("fire")
    assert project.json("status")["hold"] is None
    assert [pull["headRefName"] for pull in team.state()["pulls"]] == [head, head]


def test_a_stale_second_account_is_no_problem(machine, project):
    users = f"  users:\n    o:\n      oauth_token: {fake_github.TOKEN}\n"
    stale = "    old:\n      oauth_token: expired\n"
    machine.write(HOSTS, machine.path(HOSTS).read_text() + users + stale)
    machine.write(".config/gh/config.yml", 'version: "1"\n')
    assert "gh auth" not in project.sprint("doctor", "--here").stdout


@pytest.mark.parametrize("variable", ["CLICOLOR_FORCE", "GH_FORCE_TTY"])
def test_forced_colour_does_not_spoil_an_answer(machine, team, project, variable):
    team.state(issues=[{"number": 1, "title": "Fix", "body": "", "url": "u/1"}])
    machine.env[variable] = "1"
    project.sprint("import", "github")
    assert "issue-1" in team.origin("show", "main:backlog.md")


@pytest.mark.parametrize(("flags", "number"), [((), 250), (("--label", "odd"), 125)])
def test_an_import_of_several_pages_is_complete(team, project, flags, number):
    issues = [
        {"number": n, "title": "Fix", "body": "", "url": f"u/{n}", "label": ("even", "odd")[n % 2]}
        for n in range(1, 251)
    ]
    team.state(issues=issues)
    project.sprint("import", "github", *flags)
    assert len({item["name"] for item in project.json("list")["items"]}) == 2 + number


def test_the_projects_own_workflow_is_valid():
    workflow = needs.CHECKOUT / ".github/workflows/test.yml"
    subprocess.run([needs.program("actionlint"), workflow], check=True)
