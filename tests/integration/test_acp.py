"""Real agents through the Agent Client Protocol, against the mock model."""

import json

import pytest

from tests.integration.projects import BUILD_COMMAND, buildable
from tests.support.repo import BUILD

pytestmark = pytest.mark.integration
COMMANDS = {"gemini": "gemini --acp --model gemini-2.5-pro", "opencode": "opencode acp"}


def through_acp(agent):
    settings = agent.settings()
    profile = settings["agents"][agent.name]
    profile |= {"kind": "acp", "command": COMMANDS[agent.name]}
    profile["model"] = profile["model"] if agent.name == "opencode" else ""
    return settings


@pytest.mark.parametrize("sandboxed", [False, True])
@pytest.mark.parametrize("name", COMMANDS)
def test_an_item_is_built_repaired_and_landed(machine, real_agent, name, sandboxed):
    script = f"if [ -e bug ]; then rm bug; else touch bug; {BUILD}; fi"
    project = buildable(machine, "one", script=script)
    agent = real_agent(name, "--run", BUILD_COMMAND)
    settings = {"verify": "! ls bug", "allow": [BUILD_COMMAND], "sandbox": {"enabled": sandboxed}}
    project.configure(**through_acp(agent), **settings)
    project.sprint("run")
    (firing,) = project.firings()
    assert (firing["outcome"], len(firing["repairs"])) == ("landed", 1) and firing["tokens"] > 0
    assert "Your change is still in your files" in json.dumps(agent.model.requests())
    assert f"> {BUILD_COMMAND}" in project.sprint("log", "1").stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_that_is_not_allowed_is_refused_and_named(machine, real_agent, name):
    project = buildable(machine, "one")
    project.configure(**through_acp(real_agent(name)))
    project.sprint("fire", expect=1)
    assert project.landings() == [] and project.firings()[0]["denials"] == [BUILD_COMMAND]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_failed_login_uses_no_attempt(machine, real_agent, name):
    project = buildable(machine, "one")
    project.configure(**through_acp(real_agent(name, "--fail", "401")), attempts=1)
    project.sprint("fire")
    assert project.json("status")["state"] == "held"
    assert project.json("list")["items"][0]["state"] == "open"
