"""The ACP client, against a scripted agent."""

import json
import shlex
import sys
from types import SimpleNamespace

import pytest

from sprint.agents import acp
from sprint.agents.acp.permissions import Call, is_allowed
from tests.support import acp_agent, launch
from tests.support.marks import slow
from tests.support.repo import BUILD, boxes, wait_until, write_program

RUN, END = ("run", BUILD), ("result", {"stopReason": "end_turn"})
SYSTEM_ERROR = {"_meta": {"codex": {"threadStatus": {"type": "systemError"}}}}


@pytest.fixture
def repo(repo, home, monkeypatch):
    """A firing in this process forks the client, since the SDK takes a second to import."""
    write_program(home / "python", launch.python_with("acp"))
    monkeypatch.setattr(acp, "sys", SimpleNamespace(executable=str(home / "python")))
    return repo


def scripted(repo, steps, answers=None, **settings):
    script = [json.dumps(steps), json.dumps(answers or {})]
    command = shlex.join([sys.executable, "-IS", acp_agent.__file__, *script])
    agents = {"any": {"kind": "acp", "command": command}}
    return repo.set_up(boxes("a"), agent="any", agents=agents, **settings)


def error(code, **data):
    return "error", {"code": code, "message": "No", "data": data}


@pytest.mark.parametrize(
    ("steps", "outcome", "hold"),
    [
        ([RUN, END], "landed", None),
        slow([END], "held", "program"),
        ([("exit", 1)], "held", "program"),
        ([error(-32000)], "held", "login"),
        slow([error(-32603)], "held", "program"),
        ([RUN, error(-32603)], "failed", None),
        ([RUN, error(429)], "held", "limit"),
        slow([error(-32603, errorKind="rate_limit")], "held", "limit"),
        slow(
            [RUN, ("update", {"kind": "session_info_update", **SYSTEM_ERROR}), END],
            "held",
            "outage",
        ),
        slow([RUN, ("result", {"stopReason": "max_tokens"})], "failed", None),
    ],
)
def test_how_a_turn_is_judged(repo, steps, outcome, hold):
    assert scripted(repo, steps).fire().outcome == outcome
    assert getattr(repo.stored_sprint().state.progress.get().hold, "kind", None) == hold


@pytest.mark.parametrize(("total", "tokens"), [(12, 12), ("many", None)])
def test_a_turns_tokens_are_read_from_its_answer(repo, total, tokens):
    end = ("result", {"stopReason": "end_turn", "usage": {"totalTokens": total}})
    record = scripted(repo, [RUN, end]).fire()
    assert (record.outcome, record.tokens) == ("landed", tokens)


def asked(home, method):
    requests = map(json.loads, (home / "requests").read_text().splitlines())
    return [request["params"] for request in requests if request["method"] == method]


@pytest.mark.parametrize("can_load", [False, True])
def test_a_repair_loads_the_session_only_if_the_agent_can(repo, home, can_load):
    hello = {"protocolVersion": 1, "agentCapabilities": {"loadSession": can_load}}
    steps = [("run", "echo >> lines"), END]
    answers = {"initialize": hello, "session/load": {}}
    scripted(repo, steps, answers, verify="test $(cat lines | wc -l) != 1", repairs=1)
    assert repo.fire().outcome == "landed"
    assert (len(asked(home, "session/load")), len(asked(home, "initialize"))) == (can_load, 2)


MODES = [{"value": name, "name": name} for name in ("yolo", "default")]


@pytest.mark.parametrize("choices", [MODES, [{"group": "g", "name": "g", "options": MODES}]])
def test_the_mode_that_asks_is_chosen_among_the_sessions_settings(repo, home, choices):
    setting = {"id": "m", "name": "Mode", "category": "mode", "type": "select"}
    setting |= {"currentValue": "yolo", "options": choices}
    answers = {
        "session/new": {"sessionId": "s", "configOptions": [setting]},
        "session/set_config_option": {"configOptions": [setting]},
    }
    assert scripted(repo, [RUN, END], answers).fire().outcome == "landed"
    (request,) = asked(home, "session/set_config_option")
    assert (request["configId"], request["value"]) == ("m", "default")


def test_the_mode_that_asks_is_chosen_among_an_older_agents_modes(repo, home):
    modes = {"currentModeId": "yolo", "availableModes": [{"id": "default", "name": "Ask"}]}
    answers = {"session/new": {"sessionId": "s", "modes": modes}, "session/set_mode": {}}
    assert scripted(repo, [RUN, END], answers).fire().outcome == "landed"
    assert [request["modeId"] for request in asked(home, "session/set_mode")] == ["default"]


def test_a_turn_that_is_stopped_is_cancelled_and_its_cost_and_work_are_kept(repo, home):
    steps = [("run", f"{BUILD}; touch ~/in"), ("wait", None)]
    runner = scripted(repo, steps).spawn("fire")
    wait_until((home / "in").exists)
    runner.terminate()
    runner.wait(60)
    (record,) = repo.firings()
    assert (record.outcome, record.usd) == ("cancelled", 0.5)
    assert repo.git("show", "refs/sprint/work/1:a.txt") == "a"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("execute", "make test [in /work] (Run it)"), True),
        (Call("execute", arguments={"command": ["bash", "-lc", "make a && make b"]}), True),
        (Call("execute", "make a; rm -r /"), False),
        (Call("execute", "make $(rm -r /)"), False),
        (Call("execute", "makeshift"), False),
        (Call("edit", paths=["src/a"]), True),
        (Call("edit", paths=["src/a", "../b"]), False),
        (Call("edit", "Write somewhere"), False),
        (Call("fetch", "https://example.invalid"), False),
        (Call("other", name="mcp__board__list"), True),
    ],
)
def test_permission_follows_the_allow_list(tmp_path, call, expected):
    assert is_allowed(call, ["make", "mcp__board"], tmp_path) == expected
    assert is_allowed(call, None, tmp_path)


def test_a_service_that_cannot_start_is_named_in_the_hold(repo):
    record = scripted(repo, [RUN, END], services={"db": {"command": "exit 3"}}).fire()
    assert record.outcome == "held" and "the service db exited 3" in record.reason
