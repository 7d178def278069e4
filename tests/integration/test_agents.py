"""The makers' CLIs, launched by sprint with its default permissions."""

import json

import pytest

from sprint.settings.schema import AGENT_KINDS
from tests.integration.machine import Checkout
from tests.integration.projects import BUILD_COMMAND, SUMMARY, VERIFY, buildable
from tests.support.repo import BUILD, boxes, report

pytestmark = pytest.mark.integration


@pytest.mark.parametrize("name", AGENT_KINDS)
def test_an_item_lands(machine, real_agent, name):
    project = buildable(machine, "one")
    project.configure(**real_agent(name).settings(), allow=[BUILD_COMMAND], verify=VERIFY)

    project.sprint("run")

    assert project.landings() == [(1, "one")]
    assert project.git("show", "--format=", "--name-only").split() == ["backlog.md", "one.txt"]
    assert SUMMARY in project.git("log", "-1", "--format=%b")
    assert project.firings()[0]["tokens"] > 0


@pytest.mark.parametrize("name", ["claude", "gemini", "opencode"])
def test_a_command_that_is_not_allowed_is_refused_and_named(machine, real_agent, name):
    project = buildable(machine, "one")
    project.configure(**real_agent(name).settings())

    project.sprint("fire", expect=1)

    assert project.landings() == []
    assert BUILD_COMMAND in project.firings()[0]["reason"]


def test_codex_writes_only_in_its_workspace(machine, real_agent):
    script = 'touch inside.txt; touch "$HOME/outside.txt" || true'
    project = buildable(machine, "one", script=script)
    project.configure(**real_agent("codex").settings())

    project.sprint("run")

    assert machine.path(project.root / "inside.txt").exists()
    assert not machine.path("outside.txt").exists()


def test_a_usage_limit_holds_until_its_reset_and_costs_no_attempt(machine, real_agent):
    claude = real_agent("claude", "--fail", "usage-limit", "--reset-in", "25")
    project = buildable(machine, "one")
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


@pytest.mark.parametrize("user", ["ordinary", "root"])
@pytest.mark.parametrize("name", AGENT_KINDS)
def test_an_item_lands_from_inside_the_sandbox(machine, real_agent, name, user):
    script = f'{BUILD}; ! touch "$HOME/outside.txt"'
    project = buildable(machine, "one", script=script)
    if user == "root":
        machine.become_root()
    project.configure(**real_agent(name).settings(), sandbox={"enabled": True}, verify=VERIFY)
    project.sprint("run")
    assert project.landings() == [(1, "one")] and not machine.path("outside.txt").exists()
    assert "denied" not in project.sprint("log", "1").stdout.partition("Prompt")[0]


def test_codex_keeps_no_sandbox_of_its_own_inside_ours(machine, real_agent):
    project = buildable(machine, "one", script=f'touch "$HOME/data/x"; {BUILD}')
    sandbox = {"write": ["~/data"]}
    project.configure(**real_agent("codex").settings(), sandbox=sandbox, permissions="edit")
    project.sprint("run")
    assert machine.path("data/x").exists()


@pytest.mark.parametrize("sandboxed", [False, True])
@pytest.mark.parametrize("name", AGENT_KINDS)
def test_a_red_gate_is_repaired_in_the_same_conversation(machine, real_agent, name, sandboxed):
    script = f"if [ -e bug ]; then rm bug; else touch bug; {BUILD}; fi"
    project = buildable(machine, "one", script=script)
    agent = real_agent(name, "--run", BUILD_COMMAND)
    settings = {"verify": "! ls bug", "allow": [BUILD_COMMAND], "sandbox": {"enabled": sandboxed}}
    project.configure(**agent.settings(), **settings)
    project.sprint("run")
    (firing,) = project.firings()
    assert (firing["outcome"], len(firing["repairs"]), firing["tokens"]) == ("landed", 1, 4 * 1240)
    last = json.dumps(agent.model.requests()[-1])
    assert "Your change is still in your files" in last and "# The item" in last


@pytest.mark.parametrize("sandboxed", [False, True])
def test_claude_reports_the_cost_of_a_run_that_is_cut_off(machine, real_agent, sandboxed):
    project = buildable(machine, "one", script="touch half; sleep 300")
    settings = {"timeout": "30s", "allow": [BUILD_COMMAND], "sandbox": {"enabled": sandboxed}}
    project.configure(**real_agent("claude").settings(), **settings)
    project.sprint("fire", expect=1)
    (firing,) = project.firings()
    assert (firing["usd"] > 0, firing["tokens"]) == (True, 1240) and "`timeout`" in firing["reason"]


def test_claude_goes_from_a_goal_to_all_clear(machine, real_agent):
    items = [{"name": name, "description": f"RUN: {BUILD_COMMAND}"} for name in ("one", "two")]
    plan = f"[ $SPRINT_ITEM != plan ] || {{ {report(status='done', items=items)}; exit; }}"
    project = buildable(machine, script=f"{plan}\n{BUILD}")
    project.configure(
        **real_agent("claude", "--run", BUILD_COMMAND).settings(), allow=[BUILD_COMMAND]
    )
    project.sprint("plan", "Two files", "--yes")
    assert "ALL CLEAR" in project.sprint("run").stdout
    assert project.landings() == [(2, "one"), (3, "two")]


@pytest.mark.parametrize("sandboxed", [False, True])
def test_claude_expands_a_slash_command_with_its_tools(machine, real_agent, sandboxed):
    facts = f"---\nallowed-tools: Bash({BUILD_COMMAND})\n---\n"
    body = f"{facts}Prepare for $ARGUMENTS.\nRUN: {BUILD_COMMAND}\n"
    project, claude = buildable(machine, "one"), real_agent("claude")
    machine.write(project.root / ".claude/commands/prep.md", body)
    project.configure(**claude.settings(), sandbox={"enabled": sandboxed}, scheduler="serve")
    project.sprint("loop", "0 9 * * *", "/prep Monday", "--name", "prep", *["--in=."] * sandboxed)
    project.sprint("fire", "prep")
    sent = json.dumps(claude.model.requests()[-1])
    assert "Prepare for Monday." in sent and "unattended" in sent
    assert project.read("prep.txt") == "prep\n"


@pytest.mark.parametrize("place", [".gemini/policies", "elsewhere"])
def test_gemini_keeps_the_users_own_policies(machine, real_agent, place):
    project, gemini = buildable(machine, "one"), real_agent("gemini")
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "sh"\ndecision = "deny"\npriority = 5'
    machine.write(f"{place}/mine.toml", f"[[rule]]\n{rule}\n")
    settings = json.loads(machine.path(".gemini/settings.json").read_text())
    settings |= {"policyPaths": ["~/elsewhere"]} if place == "elsewhere" else {}
    machine.write(".gemini/settings.json", f"// mine\n{json.dumps(settings)}")
    project.configure(**gemini.settings(), allow=[BUILD_COMMAND])
    project.sprint("fire", expect=1)
    assert BUILD_COMMAND in project.firings()[0]["denials"][0]


def test_codex_keeps_our_path_has_a_cache_and_passes_doctor(machine, real_agent):
    script = 'mkdir -p "$UV_CACHE_DIR"; echo "$PATH" > path.txt'
    project = buildable(machine, "one", script=script)
    project.configure(**real_agent("codex").settings())
    project.sprint("doctor", "--here")
    project.sprint("run")
    assert "/.venv/bin:" in project.read("path.txt")


def test_opencode_takes_a_rule_that_denies_secret_files_and_does_not_ask(machine, real_agent):
    project = buildable(machine, "one", script='echo "$OPENCODE_PERMISSION" > rules.json')
    project.configure(**real_agent("opencode").settings(), allow=[BUILD_COMMAND])
    project.sprint("run")
    assert json.loads(project.read("rules.json"))["read"]["*.env"] == "deny"


ORDINARY = (
    "git mv build.sh make.sh && git status --short && git log --oneline | head -3",
    "mkdir -p src && cp make.sh src/a.sh && grep -rn set src | wc -l && find . -name '*.sh'",
    "node --version && sed -i s/set/Set/ src/a.sh && git add -A && git commit -qm Mine",
)


@pytest.mark.parametrize("name", ["claude", "gemini", "opencode"])
def test_ordinary_commands_are_allowed_without_the_sandbox(machine, real_agent, name):
    files = {"backlog.md": boxes("one"), "build.sh": "set -e\n", "package.json": "{}"}
    project = Checkout(machine, "project", files)
    project.configure(**real_agent(name, "--run", " && ".join(ORDINARY)).settings())
    project.sprint("run")
    assert project.read("src/a.sh") == "Set -e\n"
