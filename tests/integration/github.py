"""A project on a fake GitHub, which the real `gh` reaches on the machine's loopback."""

import json
import sys

from tests.integration import needs
from tests.integration.machine import HOME, Checkout
from tests.support import fake_github
from tests.support.repo import BUILD

HOSTS = ".config/gh/hosts.yml"
ORIGIN = HOME / "origin.git"

_QUIET = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
_PROTECT = """#!/bin/sh
[ "$1" = refs/heads/main ] || exit 0
echo x >> ~/refused
echo "error: GH006: Protected branch update failed for refs/heads/main." >&2
exit 1
"""


class Team:
    """The runner's checkout, the forge's state and a colleague who may push to main."""

    def __init__(self, machine, files, **settings):
        needs.require(needs.pinned_gh(), "SPRINT_TEST_GH names no `gh`; .ci/run installs it")
        self.machine = machine
        self._serve()
        self.project = project = Checkout(machine, "project", files)
        usual = {"agent_command": BUILD, "remote": "origin", "land": "pr", "branch": "main"}
        project.configure(**usual | settings)
        project.git("add", "--all"), project.git("commit", "-qm", "Set sprint up")
        project.git("clone", "-q", "--bare", ".", ORIGIN)
        project.git("config", f"url.{ORIGIN}.insteadOf", fake_github.REPOSITORY)
        project.git("remote", "add", "origin", fake_github.REPOSITORY)
        project.git("clone", "-q", ORIGIN, HOME / "colleague")

    def _serve(self):
        machine = self.machine
        machine.link("gh", needs.pinned_gh())
        schema = needs.agent_program("claude").parents[1] / "@octokit/graphql-schema/schema.json"
        machine.write("github.json", json.dumps({"issues": [], "pulls": []}))
        server = machine.spawn(sys.executable, fake_github.__file__, schema, "github.json")
        machine.env |= _QUIET | {"GH_HOST": "github.localhost"}
        machine.env["HTTP_PROXY"] = server.stdout.readline().strip()
        self.log_in()

    def log_in(self, token=fake_github.TOKEN):
        self.machine.write(HOSTS, f"github.localhost:\n  user: o\n  oauth_token: {token}\n")

    def write_program(self, path, text):
        self.machine.run("rm", "-f", path)
        self.machine.write(path, text)
        self.machine.run("chmod", "+x", path)

    def protect(self):
        self.write_program(ORIGIN / "hooks/update", _PROTECT)

    def lines(self, name):
        """Of a file in the home folder, which may not exist."""
        path = self.machine.path(name)
        return path.read_text().splitlines() if path.exists() else []

    def origin(self, *args):
        return self.project.git("--git-dir", ORIGIN, *args)

    def state(self, **changes):
        file = self.machine.path("github.json")
        file.write_text(json.dumps(content := json.loads(file.read_text()) | changes))
        return content

    def get(self, number):
        """An issue or a pull request."""
        state = self.state()
        return next(x for x in state["issues"] + state["pulls"] if x["number"] == number)

    def change(self, number, **fields):
        kind = "pulls" if number >= fake_github.FIRST_PULL else "issues"
        if kind == "pulls" and "checks" in fields:
            fields["headRefOid"] = self.origin("rev-parse", self.get(number)["headRefName"])
        everything = self.state()[kind]
        self.state(**{kind: [x | fields if x["number"] == number else x for x in everything]})

    def comment(self, number, body, author="colleague"):
        earlier = self.get(number).get("comments", [])
        self.change(number, comments=[*earlier, {"author": author, "body": body}])

    def said_by_runner(self, number):
        return [x["body"] for x in self.get(number).get("comments", []) if x["author"] == "o"]

    def colleague(self, script, branch="main"):
        """Run a script that commits, and move the branch as the forge does, with no hook."""
        start = f"git fetch -q && git checkout -q -B {branch} origin/{branch}"
        self.machine.run("sh", "-ec", f"{start}; {script}", cwd="colleague")
        self.origin("fetch", "-q", HOME / "colleague", f"{branch}:{branch}")

    def squash(self, number):
        head = self.get(number)["headRefName"]
        self.colleague(f"git merge -q --squash origin/{head}; git commit -qm 'It (#{number})'")
        self.change(number, state="MERGED", mergeCommit={"oid": self.origin("rev-parse", "main")})

    def states(self):
        return {item["name"]: item["state"] for item in self.project.json("list")["items"]}


def issue(number, title="Fix the totals", body="", **more):
    url = f"{fake_github.REPOSITORY}/issues/{number}"
    return {"number": number, "title": title, "body": body, "url": url, "label": "ready", **more}
