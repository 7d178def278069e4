"""A fake GitHub for the real `gh`, which reaches it as its HTTP proxy.

`fake_github.py SCHEMA STATE` prints its URL. Each query is validated against the public schema.
STATE is a JSON file with `issues` and `pulls`, which a test may read and edit between requests.
Each query adds a line to STATE.calls.
"""

import io
import json
import sys
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from graphql import build_client_schema, graphql_sync

TOKEN = "token-for-the-fake-github"
REPOSITORY = "http://github.localhost/o/r"
FIRST_PULL = 101  # its number; issues have lower ones
FAILED_LOG = "FAILED tests/test_totals.py::test_rounding"

_FAILED = {"status": "completed", "conclusion": "failure"}
_JOB = {"id": 9, "run_id": 7, "name": "test", "steps": [{"name": "pytest", "number": 1, **_FAILED}]}
_JOBS_URL = "http://api.github.localhost/repos/o/r/actions/runs/7/jobs"
_ACTIONS = {  # what `gh run view` asks for, by the end of the path
    "/jobs/9": _JOB | _FAILED,
    "/runs/7": {"id": 7, "workflow_id": 1, "jobs_url": _JOBS_URL, **_FAILED},
    "/runs/7/jobs": {"total_count": 1, "jobs": [_JOB | _FAILED]},
    "/workflows/1": {"id": 1, "name": "ci"},
}


def page(nodes, first=100, after=None, **_):
    start = int(after or 0)
    info = {"hasNextPage": start + first < len(nodes), "endCursor": str(start + first)}
    sizes = dict.fromkeys(("totalCount", "issueCount"), len(nodes))
    return {"nodes": nodes[start : start + first], "pageInfo": info, **sizes}


def connection(nodes):
    return lambda _, **paging: page(nodes, **paging)


def authored(said):
    """A comment, a review or an issue. Everyone is a member, apart from `stranger`."""
    login = said.get("author", "colleague")
    association = "NONE" if login == "stranger" else "MEMBER"
    facts = {"authorAssociation": association, "viewerDidAuthor": login == "o"}
    return facts | said | {"author": {"__typename": "User", "login": login}}


def comments_of(subject):
    said = enumerate(subject.get("comments", []))
    return connection([authored({"id": f"{subject['id']}/{n}", **each}) for n, each in said])


def commit_with(checks):
    """`checks` has each check's conclusion, by its name."""
    link = f"{REPOSITORY}/actions/runs/7/job/9"
    runs = [
        {"__typename": "CheckRun", "name": name, "conclusion": conclusion, "detailsUrl": link}
        for name, conclusion in checks.items()
    ]
    return {"__typename": "Commit", "statusCheckRollup": {"contexts": connection(runs)}}


class GitHub:
    """The resolvers of queries and mutations, which are named as in the schema."""

    def __init__(self, state):
        self.state, self.viewer = state, {"login": "o"}

    def repository(self, _, **names):
        return {
            "id": "R1",
            "name": "r",
            "owner": {"__typename": "User", "id": "U1", "login": "o"},
            **dict.fromkeys(("hasIssuesEnabled", "hasWikiEnabled"), True),
            **dict.fromkeys(("mergeCommitAllowed", "rebaseMergeAllowed"), True),
            "squashMergeAllowed": True,
            "sshUrl": "git@github.localhost:o/r.git",
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
            "issues": lambda _, **paging: page(self.open_issues(), **paging),
            "pullRequests": self.pulls,
            **dict.fromkeys(("pullRequest", "issue", "issueOrPullRequest"), self.numbered),
        }

    def open_issues(self):
        issues = map(self.issue, self.state["issues"])
        return [issue for issue in issues if issue["state"] == "OPEN"]

    def issue(self, stored):
        issue = {"__typename": "Issue", "id": f"I{stored['number']}", "state": "OPEN", **stored}
        blockers = [self.numbered(None, number) for number in issue.get("blocked_by", [])]
        events = [{"__typename": "LabeledEvent", **each} for each in issue.get("labelled", [])]
        return authored(issue) | {
            "labels": connection([{"name": issue.get("label", "")}]),
            "blockedBy": connection(blockers),
            "timelineItems": connection(events),
            "comments": comments_of(issue),
        }

    def pull(self, pull):
        threads = [
            {"isResolved": False, **each, "comments": comments_of(each)}
            for each in pull.get("threads", [])
        ]
        return {"__typename": "PullRequest", "mergeable": "MERGEABLE", "headRefOid": "0" * 40} | {
            **pull,
            "commits": connection([{"commit": commit_with(pull.get("checks", {}))}]),
            "baseRef": {"target": commit_with(self.state.get("base_checks", {}))},
            "reviews": connection([*map(authored, pull.get("reviews", []))]),
            "reviewThreads": connection(threads),
            "comments": comments_of(pull),
        }

    def numbered(self, _, number):
        issues = [self.issue(each) for each in self.state["issues"] if each["number"] == number]
        return issues[0] if issues else self.pull(self.state["pulls"][number - FIRST_PULL])

    def pulls(self, _, states=None, headRefName=None, **paging):
        found = [each for each in self.state["pulls"] if not states or each["state"] in states]
        found = [each for each in found if headRefName in (None, each["headRefName"])]
        return page([*map(self.pull, found)], **paging)

    def search(self, _, query, **paging):
        return page([x for x in self.open_issues() if f"label:{x['label']}" in query], **paging)

    def stored(self, node_id):
        threads = (thread for pull in self.state["pulls"] for thread in pull.get("threads", []))
        nodes = (*self.state["issues"], *self.state["pulls"], *threads)
        return next(x for x in nodes if node_id == (x.get("id") or f"I{x['number']}"))

    def createPullRequest(self, _, input):
        number = len(self.state["pulls"]) + FIRST_PULL
        facts = {"id": f"PR{number}", "number": number, "url": f"{REPOSITORY}/pull/{number}"}
        self.state["pulls"].append(input | facts | {"state": "OPEN", "isCrossRepository": False})
        return {"pullRequest": self.state["pulls"][-1]}

    def updatePullRequest(self, _, input):
        self.stored(input["pullRequestId"])["body"] = input["body"]

    def markPullRequestReadyForReview(self, _, input):
        self.stored(input["pullRequestId"])["draft"] = False

    def addComment(self, _, input):
        subject = self.stored(input.get("subjectId") or input["pullRequestReviewThreadId"])
        subject.setdefault("comments", []).append({"author": "o", "body": input["body"]})

    addPullRequestReviewThreadReply = addComment

    def updateIssueComment(self, _, input):
        subject, _, number = input["id"].partition("/")
        self.stored(subject)["comments"][int(number)]["body"] = input["body"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        if path.endswith("/runs/7/logs"):
            with zipfile.ZipFile(logs := io.BytesIO(), "w") as archive:
                archive.writestr("test/1_pytest.txt", FAILED_LOG)
            return self.send(200, logs.getvalue())
        return self.answer(next((v for end, v in _ACTIONS.items() if path.endswith(end)), {}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.is_logged_in():
            return self.answer({})
        state = json.loads(self.server.state.read_text())
        if state.get("is_rate_limited"):
            return self.send(403, b'{"message": "API rate limit exceeded"}')
        with Path(f"{self.server.state}.calls").open("a") as calls:
            print(request["query"].split("(")[0], file=calls)
        before, variables = json.dumps(state), request.get("variables")
        result = graphql_sync(
            self.server.schema, request["query"], GitHub(state), variable_values=variables
        )
        if json.dumps(state) != before:
            self.server.state.write_text(json.dumps(state))
        return self.answer(result.formatted)

    def is_logged_in(self):
        return self.headers.get("Authorization", "").endswith(TOKEN)

    def answer(self, content):
        if not self.is_logged_in():
            return self.send(401, b'{"message": "Bad credentials"}')
        return self.send(200, json.dumps(content).encode())

    def send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def main():
    server = HTTPServer(("127.0.0.1", 0), Handler)
    introspection = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    server.schema = build_client_schema(introspection.get("data", introspection), assume_valid=True)
    server.state = Path(sys.argv[2])
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
