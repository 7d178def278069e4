"""A stand-in for the `gh` commands that pull requests use. Requests are in `~/requests.json`."""

import argparse
import json
import re
import sys
from pathlib import Path

FILE = Path.home() / "requests.json"


def fields(request, names):
    known = {"headRefName": request["head"], "isCrossRepository": False} | request
    return {name: known[name] for name in names.split(",")}


def node(request):
    """A request as the query for it is answered. A test may have put more of the answer there."""
    number = int(request["url"].rpartition("/")[2])
    known = {"id": f"PR{number}", "number": number, "headRefName": request["head"]}
    known |= {"baseRefName": request.get("base", "main"), "headRefOid": "", "mergeCommit": None}
    return known | {"isCrossRepository": False, "mergeable": "MERGEABLE"} | request


def graphql(requests):
    query = next(word for word in sys.argv if word.startswith("query="))
    if "addComment" in query:
        number = next(word for word in sys.argv if "=id=PR" in word).rpartition("PR")[2]
        comment = {"id": "C", "author": None, "authorAssociation": "OWNER"}
        comments = requests[int(number) - 1].setdefault("comments", {"nodes": []})
        comments["nodes"].append(comment | {"body": sys.stdin.read()})
        FILE.write_text(json.dumps(requests))
    wanted = re.findall(r"(\w+): pullRequest\(number: (\d+)\)", query)
    found = {alias: node(requests[int(number) - 1]) for alias, number in wanted}
    print(json.dumps({"data": {"repository": found}}))


def main():
    requests = json.loads(FILE.read_text()) if FILE.exists() else []
    if sys.argv[1] == "api":
        return graphql(requests)
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="+")
    for flag in ("--base", "--head", "--title", "--body-file", "--state", "--limit", "--json"):
        parser.add_argument(flag)
    given = parser.parse_args()
    if given.words[0] in ("auth", "repo"):
        return None
    if given.words == ["pr", "create"]:
        url = f"https://forge.invalid/pull/{len(requests) + 1}"
        new = {"url": url, "state": "OPEN", "body": sys.stdin.read()}
        FILE.write_text(json.dumps([*requests, vars(given) | new]))
        print(url)
    else:
        found = [r for r in requests if given.head in (None, r["head"])]
        found = [r for r in found if given.state in ("all", r["state"].lower())]
        print(json.dumps([fields(request, given.json) for request in found]))
    return None


if __name__ == "__main__":
    main()
