"""The makers' CLIs are told something in mid-run, or asked why they broke an old test."""

import json
import sys

import pytest

from sprint.settings.schema import AGENT_KINDS
from tests.integration.machine import Checkout
from tests.integration.projects import BUILD_COMMAND, buildable
from tests.integration.test_acp import through_acp
from tests.support.mock_model import TOKENS_IN, TOKENS_OUT
from tests.support.repo import report, wait_until

pytestmark = pytest.mark.integration

TOKENS, CLAUDE_USD = TOKENS_IN + TOKENS_OUT, 0.0056  # of one request
WORKSPACES = ".local/state/sprint/worktrees"
FINISH_COMMAND = "sh finish.sh"
TEXT = f"Show euros, not dollars. RUN: {FINISH_COMMAND}"  # only this can finish the item


def tell_in_mid_run(machine, settings, *, sandboxed):
    """Tell an item `TEXT` in the middle of a command, and see it land. Returns the project."""
    project = buildable(machine, "one", script="touch half.txt; sleep 300")
    machine.write(project.root / "finish.sh", f"touch rest.txt\n{report(status='done')}\n")
    project.git("add", "finish.sh")
    project.git("commit", "-qm", "Add the second half")
    allow = [BUILD_COMMAND, FINISH_COMMAND]
    project.configure(**settings, allow=allow, attempts=1, sandbox={"enabled": sandboxed})

    runner = machine.spawn("env", f"--chdir={project.root}", sys.executable, "-m", "sprint", "run")
    wait_until(lambda: any(machine.path(WORKSPACES).glob("*/worker-1-*/half.txt")), 120)
    project.sprint("tell", "one", TEXT)
    assert runner.wait(120) == 0, runner.stdout.read()

    (firing,) = project.firings()
    assert (firing["outcome"], firing["attempt"], firing["repairs"]) == ("landed", 1, [])
    assert project.landings() == [(1, "one")]
    landed = project.git("show", "--format=", "--name-only").split()
    assert landed == ["backlog.md", "half.txt", "rest.txt"]
    assert machine.run("pgrep", "-x", "sleep", expect=1).stdout == ""
    assert project.messages("warning") == []
    return project


def assert_told_in_the_same_conversation(agent):
    """The model is asked for the first command, for the second, and for its last words."""
    first, *later = (json.dumps(request) for request in agent.model.requests())
    assert TEXT not in first and len(later) == 2
    for request in later:
        assert TEXT in request and "You were stopped" in request
        assert request.count("# The item") == 1


@pytest.mark.parametrize("sandboxed", [False, True])
@pytest.mark.parametrize("name", AGENT_KINDS)
def test_a_running_agent_is_told_something_and_lands_once(machine, real_agent, name, sandboxed):
    agent = real_agent(name)
    project = tell_in_mid_run(machine, agent.settings(), sandboxed=sandboxed)
    assert_told_in_the_same_conversation(agent)
    # Only Claude Code is sure to report the cost of a request whose command is cut off.
    spend = project.json("status")["spend"]
    if name == "claude":
        assert (spend["tokens"], spend["unpriced"]) == (3 * TOKENS, 0)
        assert spend["usd"] == pytest.approx(3 * CLAUDE_USD)
    else:
        assert spend["tokens"] in (2 * TOKENS, 3 * TOKENS) and spend["unpriced"] == 1


@pytest.mark.parametrize("sandboxed", [False, True])
def test_a_running_acp_agent_is_told_something_and_lands_once(machine, real_agent, sandboxed):
    agent = real_agent("gemini")
    project = tell_in_mid_run(machine, through_acp(agent), sandboxed=sandboxed)
    assert_told_in_the_same_conversation(agent)
    assert project.firings()[0]["tokens"] in (2 * TOKENS, 3 * TOKENS)


def test_claude_is_asked_to_explain_a_broken_old_test_and_then_lands(machine, real_agent):
    reason = "Sums are rounded up now"
    script = f"""if grep -x 5 sum; then {report(status="done", test_changes=reason)}; exit; fi
        echo 5 > sum; echo 'grep -x 5 sum' > tests/test_sum.sh; {report(status="done")}"""
    files = {
        "backlog.md": "- [ ] one\n",
        "build.sh": script,
        "sum": "4\n",
        "tests/test_sum.sh": 'grep -x 4 sum || { echo "FAILED: the sum is $(cat sum)"; exit 1; }\n',
    }
    project = Checkout(machine, "project", files)
    claude = real_agent("claude", "--run", BUILD_COMMAND)
    project.configure(**claude.settings(), allow=[BUILD_COMMAND], verify="sh tests/test_sum.sh")

    project.sprint("run")

    (firing,) = project.firings()
    assert (firing["outcome"], firing["old_tests"], len(firing["repairs"])) == ("landed", "fail", 1)
    failure = "FAILED: the sum is 5"
    assert firing["flags"] == [f"breaks old tests: {reason} (changes tests/test_sum.sh; {failure})"]
    requests = [json.dumps(request) for request in claude.model.requests()]
    was_asked = ["explain in `test_changes`" in each and failure in each for each in requests]
    assert was_asked == [False, False, True, True]
    assert project.landings() == [(1, "one")] and project.read("sum") == "5\n"
