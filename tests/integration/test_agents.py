"""The makers' CLIs, launched by sprint with its default permissions."""

import json

import pytest

from sprint.settings.schema import AGENT_KINDS
from tests.integration.projects import BUILD_COMMAND, SUMMARY, VERIFY, buildable

pytestmark = pytest.mark.integration


@pytest.mark.parametrize("name", AGENT_KINDS)
def test_an_item_lands(sandbox, real_agent, name):
    project = buildable(sandbox, "one")
    project.configure(**real_agent(name).settings(), allow=[BUILD_COMMAND], verify=VERIFY)

    project.sprint("run")

    assert project.landings() == [(1, "one")]
    assert project.git("show", "--format=", "--name-only").split() == ["backlog.md", "one.txt"]
    assert SUMMARY in project.git("log", "-1", "--format=%b")
    assert project.firings()[0]["tokens"] > 0


@pytest.mark.parametrize("name", ["claude", "gemini", "opencode"])
def test_a_command_that_is_not_allowed_is_refused_and_named(sandbox, real_agent, name):
    project = buildable(sandbox, "one")
    project.configure(**real_agent(name).settings())

    project.sprint("fire", expect=1)

    assert project.landings() == []
    assert BUILD_COMMAND in project.firings()[0]["reason"]


def test_codex_writes_only_in_its_worktree(sandbox, real_agent):
    script = 'touch inside.txt; touch "$HOME/outside.txt" || true'
    project = buildable(sandbox, "one", script=script)
    project.configure(**real_agent("codex").settings())

    project.sprint("run")

    assert sandbox.path(project.root / "inside.txt").exists()
    assert not sandbox.path("outside.txt").exists()


def test_a_usage_limit_holds_until_its_reset_and_costs_no_attempt(sandbox, real_agent):
    claude = real_agent("claude", "--fail", "usage-limit", "--reset-in", "25")
    project = buildable(sandbox, "one")
    settings = claude.settings(key="CLAUDE_CODE_OAUTH_TOKEN")
    project.configure(**settings, allow=[BUILD_COMMAND], attempts=1)

    project.sprint("run", "--wait")

    # The mock refuses until the reset, so a try before it would be a second held firing.
    held, landed = project.firings()
    assert (held["outcome"], landed["outcome"]) == ("held", "landed")
    (announcement,) = project.messages("hold")
    assert "limit" in announcement
    assert "attempt 1 of 1" in json.dumps(claude.model.requests()[-1])
    assert project.landings() == [(2, "one")]
