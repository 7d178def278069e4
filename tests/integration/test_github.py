"""The real `gh`, against a fake GitHub on the machine's loopback."""

import json
import subprocess
import sys

import pytest

from tests.integration import needs
from tests.integration.machine import HOME, Checkout
from tests.support import fake_github
from tests.support.repo import BUILD, boxes

pytestmark = pytest.mark.integration
HOSTS = ".config/gh/hosts.yml"
QUIET = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}


def log_in(machine, token=fake_github.TOKEN):
    machine.write(HOSTS, f"github.localhost:\n  user: o\n  oauth_token: {token}\n")


def state(machine, **changes):
    file = machine.path("github.json")
    file.write_text(json.dumps(content := json.loads(file.read_text()) | changes))
    return content


@pytest.fixture
def project(machine):
    needs.require(needs.pinned_gh(), "SPRINT_TEST_GH names no `gh`; .ci/run installs it")
    machine.link("gh", needs.pinned_gh())
    schema = needs.agent_program("claude").parents[1] / "@octokit/graphql-schema/schema.json"
    machine.write("github.json", json.dumps({"issues": [], "pulls": []}))
    server = machine.spawn(sys.executable, fake_github.__file__, schema, "github.json")
    machine.env |= QUIET | {"GH_HOST": "github.localhost"}
    machine.env["HTTP_PROXY"] = server.stdout.readline().strip()
    log_in(machine)
    checkout = Checkout(machine, "project", {"backlog.md": boxes("a", "b")})
    checkout.git("clone", "-q", "--bare", ".", HOME / "origin.git")
    checkout.git("config", f"url.{HOME}/origin.git.insteadOf", fake_github.REPOSITORY)
    checkout.git("remote", "add", "origin", fake_github.REPOSITORY)
    checkout.configure(agent_command=BUILD, remote="origin", land="pr", branch="main")
    return checkout


def test_requests_are_opened_and_the_backlog_follows_a_merge_and_a_close(machine, project):
    project.sprint("run", expect=1)
    merged, closed = state(machine)["pulls"]
    assert (merged["title"], merged["baseRefName"]) == ("feat: a", "main")
    origin = ("--git-dir", HOME / "origin.git")
    project.git(*origin, "update-ref", "refs/heads/main", merged["headRefName"])
    state(machine, pulls=[merged | {"state": "MERGED"}, closed | {"state": "CLOSED"}])
    project.sprint("fire")
    assert [item["state"] for item in project.json("list")["items"]] == ["done", "parked"]
    assert project.git(*origin, "show", "main:backlog.md").startswith("- [x] a")
    assert project.git(*origin, "branch", "--format=%(refname:short)") == "main"


def test_a_failed_login_is_found_by_doctor_and_holds_without_losing_the_work(machine, project):
    assert "gh auth" not in project.sprint("doctor", "--here").stdout
    log_in(machine, "expired")
    assert "gh auth login" in project.sprint("doctor", "--here", expect=1).stdout
    project.sprint("fire")
    assert project.json("status")["hold"]["kind"] == "login"
    log_in(machine)
    project.sprint("resume")
    project.sprint("fire")
    assert [pull["title"] for pull in state(machine)["pulls"]] == ["feat: a"]


def test_a_forks_request_of_the_same_name_is_not_taken_for_ours(machine, project):
    head = f"sprint/{project.json('list')['items'][0]['id']}-1"
    theirs = {"id": "PR1", "number": 1, "url": f"{fake_github.REPOSITORY}/pull/1", "state": "OPEN"}
    theirs |= {"headRefName": head, "baseRefName": "main", "isCrossRepository": True}
    theirs["headRepositoryOwner"] = {"__typename": "User", "id": "U2", "login": "stranger"}
    state(machine, pulls=[theirs])
    project.sprint("fire")
    assert project.json("status")["hold"] is None
    assert [pull["headRefName"] for pull in state(machine)["pulls"]] == [head, head]


def test_a_stale_second_account_is_no_problem(machine, project):
    users = f"  users:\n    o:\n      oauth_token: {fake_github.TOKEN}\n"
    stale = "    old:\n      oauth_token: expired\n"
    machine.write(HOSTS, machine.path(HOSTS).read_text() + users + stale)
    machine.write(".config/gh/config.yml", 'version: "1"\n')
    assert "gh auth" not in project.sprint("doctor", "--here").stdout


@pytest.mark.parametrize("variable", ["CLICOLOR_FORCE", "GH_FORCE_TTY"])
def test_forced_colour_does_not_spoil_an_answer(machine, project, variable):
    state(machine, issues=[{"number": 1, "title": "Fix", "body": "", "url": "u/1"}])
    machine.env[variable] = "1"
    project.sprint("import", "github")
    assert "issue-1" in project.git("--git-dir", HOME / "origin.git", "show", "main:backlog.md")


@pytest.mark.parametrize(("flags", "number"), [((), 250), (("--label", "odd"), 125)])
def test_an_import_of_several_pages_is_complete(machine, project, flags, number):
    issues = [
        {"number": n, "title": "Fix", "body": "", "url": f"u/{n}", "label": ("even", "odd")[n % 2]}
        for n in range(1, 251)
    ]
    state(machine, issues=issues)
    project.sprint("import", "github", *flags)
    assert len({item["name"] for item in project.json("list")["items"]}) == 2 + number


def test_the_projects_own_workflow_is_valid():
    workflow = needs.CHECKOUT / ".github/workflows/test.yml"
    subprocess.run([needs.program("actionlint"), workflow], check=True)
