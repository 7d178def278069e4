"""A fake GitHub for the real `gh`, which reaches it as its HTTP proxy.

`fake_github.py SCHEMA STATE` prints its URL. Each query is validated against the public schema.
STATE is a JSON file with `issues` and `pulls`, which a test may read and edit between requests.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from graphql import build_client_schema, graphql_sync

TOKEN = "token-for-the-fake-github"
REPOSITORY = "http://github.localhost/o/r"


def page(nodes, first=100, after=None, **_):
    start = int(after or 0)
    info = {"hasNextPage": start + first < len(nodes), "endCursor": str(start + first)}
    sizes = dict.fromkeys(("totalCount", "issueCount"), len(nodes))
    return {"nodes": nodes[start : start + first], "pageInfo": info, **sizes}


def resolvers(state):
    def pulls(_, states=None, headRefName=None, **paging):
        found = [each for each in state["pulls"] if not states or each["state"] in states]
        return page(
            [each for each in found if headRefName in (None, each["headRefName"])], **paging
        )

    def create(_, input):
        number = len(state["pulls"]) + 1
        facts = {"id": f"PR{number}", "number": number, "url": f"{REPOSITORY}/pull/{number}"}
        state["pulls"].append(input | facts | {"state": "OPEN", "isCrossRepository": False})
        return {"pullRequest": state["pulls"][-1]}

    def search(_, query, **paging):
        found = [each for each in state["issues"] if f"label:{each['label']}" in query]
        return page([each | {"__typename": "Issue"} for each in found], **paging)

    repository = {
        "id": "R1",
        "name": "r",
        "owner": {"__typename": "User", "id": "U1", "login": "o"},
        **dict.fromkeys(("hasIssuesEnabled", "hasWikiEnabled"), True),
        **dict.fromkeys(("mergeCommitAllowed", "rebaseMergeAllowed", "squashMergeAllowed"), True),
        "sshUrl": "git@github.localhost:o/r.git",
        "viewerPermission": "WRITE",
        "defaultBranchRef": {"name": "main"},
        "issues": lambda _, **paging: page(state["issues"], **paging),
        "pullRequests": pulls,
        "pullRequest": lambda _, number: state["pulls"][number - 1],
    }
    viewer = {"login": "o"}
    return {
        "repository": repository,
        "createPullRequest": create,
        "search": search,
        "viewer": viewer,
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.is_logged_in():
            return self.answer({})
        state = json.loads(self.server.state.read_text())
        before, variables = json.dumps(state), request.get("variables")
        result = graphql_sync(
            self.server.schema, request["query"], resolvers(state), variable_values=variables
        )
        if json.dumps(state) != before:
            self.server.state.write_text(json.dumps(state))
        return self.answer(result.formatted)

    def is_logged_in(self):
        return self.headers.get("Authorization", "").endswith(TOKEN)

    def answer(self, content):
        body = json.dumps(
            content if self.is_logged_in() else {"message": "Bad credentials"}
        ).encode()
        self.send_response(200 if self.is_logged_in() else 401)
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
