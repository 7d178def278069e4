"""A stand-in for the `gh` commands that pull requests use. Requests are in `~/requests.json`."""

import argparse
import json
import sys
from pathlib import Path

FILE = Path.home() / "requests.json"


def fields(request, names):
    known = {"headRefName": request["head"], "isCrossRepository": False} | request
    return {name: known[name] for name in names.split(",")}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="+")
    for flag in ("--base", "--head", "--title", "--body-file", "--state", "--limit", "--json"):
        parser.add_argument(flag)
    given = parser.parse_args()
    requests = json.loads(FILE.read_text()) if FILE.exists() else []
    if given.words == ["auth", "status"]:
        return
    if given.words == ["pr", "create"]:
        url = f"https://forge.invalid/pull/{len(requests) + 1}"
        new = {"url": url, "state": "OPEN", "body": sys.stdin.read()}
        FILE.write_text(json.dumps([*requests, vars(given) | new]))
        print(url)
    elif given.words == ["pr", "list"]:
        found = [r for r in requests if given.head in (None, r["head"])]
        found = [r for r in found if given.state in ("all", r["state"].lower())]
        print(json.dumps([fields(request, given.json) for request in found]))
    else:
        (request,) = [
            request for request in requests if given.words == ["pr", "view", request["url"]]
        ]
        print(json.dumps(fields(request, given.json)))


if __name__ == "__main__":
    main()
