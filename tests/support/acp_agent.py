"""A scripted ACP agent, in plain JSON-RPC.

Its arguments are a JSON list of its turn's steps, and its answers by method. It adds each request
to `~/requests`.
"""

import json
import os
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **facts):
    send(
        method="session/update",
        params={"sessionId": "s", "update": {"sessionUpdate": kind, **facts}},
    )


def take_turn(request_id):
    for step, value in json.loads(sys.argv[1]):
        if step == "run":
            call = {"toolCallId": "t", "title": value, "kind": "execute"}
            update("tool_call", **call)
            os.system(value)
            update("tool_call_update", toolCallId="t", status="completed")
        elif step == "update":
            update(value.pop("kind"), **value)
        elif step == "wait" and json.loads(input())["method"] == "session/cancel":
            update("usage_update", used=1, size=1, cost={"amount": 0.5, "currency": "USD"})
            send(id=request_id, result={"stopReason": "cancelled"})
        elif step == "exit":
            sys.exit(value)
        else:
            send(id=request_id, **{step: value})


def main():
    answers = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "s"}}
    answers |= json.loads(sys.argv[2])
    for request in map(json.loads, sys.stdin):
        with (Path.home() / "requests").open("a") as log:
            print(json.dumps(request), file=log)
        if request["method"] in answers:
            send(id=request["id"], result=answers[request["method"]])
        else:
            take_turn(request["id"])


if __name__ == "__main__":
    main()
