"""Each adapter against what its real CLI printed."""

from datetime import UTC, datetime

import pytest

from sprint import agents
from sprint.settings.schema import Profile
from sprint.system.process import Exit
from tests.support.replays import SAMPLES, as_lines, events_of

NOON = datetime(2026, 12, 25, 12).astimezone()
STOPPED = None

# The exit status of each run, or STOPPED if it had to be ended, and the right verdict.
EXPECTED = {
    "claude": {
        "success": (0, "done"),
        "resume": (0, "done"),
        "denied": (0, "done"),
        "401": (1, "login"),
        "401-oauth": (1, "login"),
        "no-credentials": (1, "login"),
        "429": (1, "limit"),
        "429-oauth": (1, "limit"),
        "usage-limit": (1, "limit"),
        "usage-limit-api-key": (1, "limit"),
        "usage-limit-watchdog": (STOPPED, "limit"),
        "500": (1, "outage"),
        "529": (1, "outage"),
        "down": (1, "outage"),
        "auto-mode-unavailable": (1, "program"),
        "root": (1, "program"),
        "budget": (1, "failed"),
        "max-turns": (1, "failed"),
        "resume-missing": (1, "program"),
        "spend-limit": (1, "program"),
        "subagent": (0, "done"),
        "sigterm": (143, "failed"),
        "sigint": (0, "failed"),
    },
    "codex": {
        "success": (0, "done"),
        "resume": (0, "done"),
        "warning-item": (0, "done"),
        "denied": (0, "done"),
        "denied-silent": (0, "done"),
        "worktree-commit-blocked": (0, "done"),
        "401": (1, "login"),
        "no-credentials": (1, "login"),
        "no-env-key": (1, "login"),
        "429": (1, "limit"),
        "usage-limit": (1, "limit"),
        "usage-limit-dated": (1, "limit"),
        "usage-limit-capitalised": (1, "limit"),
        "quota": (1, "program"),
        "bad-model": (1, "program"),
        "500": (1, "outage"),
        "529": (1, "outage"),
        "down": (STOPPED, "outage"),
        "resume-missing": (1, "program"),
        "sigterm": (1, "failed"),
    },
    "gemini": {
        "success": (0, "done"),
        "resume": (0, "done"),
        "denied": (0, "done"),
        "no-shell-tool": (0, "done"),
        "401": (145, "login"),
        "no-credentials": (41, "login"),
        "429": (173, "limit"),
        "usage-limit": (173, "limit"),
        "500": (244, "outage"),
        "529": (247, "outage"),
        "down": (1, "outage"),
        "untrusted": (55, "program"),
        "key-expired": (144, "program"),
        "resume-missing": (42, "program"),
        "max-turns": (53, "failed"),
        "sigterm": (143, "failed"),
    },
    "opencode": {
        "success": (0, "done"),
        "resume": (0, "done"),
        "deny-rule": (0, "done"),
        "subagent": (0, "done"),
        "no-credit": (1, "program"),
        "401": (1, "login"),
        "no-credentials": (1, "login"),
        "429": (1, "limit"),
        "500": (1, "outage"),
        "529": (1, "outage"),
        "down": (1, "outage"),
        "resume-missing": (1, "program"),
        "denied": (0, "failed"),
        "sigterm": (-15, "failed"),
    },
}
WITH_DENIALS = {
    "claude-denied",
    "claude-auto-mode-unavailable",
    "codex-denied",
    "codex-worktree-commit-blocked",
    "gemini-denied",
    "opencode-denied",
    "opencode-deny-rule",
}


def replay(name, edit=lambda text: text):
    (sample,) = SAMPLES.glob(f"{name}.*")
    kind, case = name.split("-", 1)
    agent, text, status = (
        agents.for_profile(Profile(kind)),
        edit(sample.read_text("utf-8")),
        EXPECTED[kind][case][0],
    )
    if sample.suffix == ".jsonl":
        agent.read(text.encode())
    ending = Exit(-15, "silence", 900) if status is STOPPED else Exit(status)
    return agent.progress, agent.judge(ending, text if sample.suffix == ".txt" else "", NOON)


@pytest.mark.parametrize("name", sorted(sample.stem for sample in SAMPLES.glob("*-*")))
def test_verdict(name):
    kind, case = name.split("-", 1)
    progress, verdict = replay(name)
    assert verdict.kind == EXPECTED[kind][case][1]
    assert bool(verdict.reason) == (verdict.kind != "done")
    assert bool(progress.denials) == (name in WITH_DENIALS)


@pytest.mark.parametrize(
    ("name", "until"),
    [
        ("claude-usage-limit", datetime.fromtimestamp(1798220313, UTC)),
        ("claude-usage-limit-watchdog", datetime.fromtimestamp(1798220385, UTC)),
        ("claude-429-oauth", None),
        ("codex-usage-limit", datetime(2026, 12, 25, 17, 39).astimezone()),
        ("codex-usage-limit-dated", datetime(2026, 12, 29, 4, 1).astimezone()),
        ("codex-usage-limit-capitalised", datetime(2026, 12, 25, 11, 12).astimezone()),
        ("gemini-usage-limit", None),
    ],
)
def test_reset_time(name, until):
    assert replay(name)[1].until == until


@pytest.mark.parametrize(
    ("kind", "usd"), [("claude", 0.0112), ("codex", None), ("gemini", None), ("opencode", 0.0084)]
)
def test_a_successful_reply_gives_its_cost_and_its_prose_decides_nothing(kind, usd):
    prose = "401 Unauthorized, usage limit, status 429"
    noise = 'warning\n{"type": 3}\n{"type": "new", "x": []}\n["type"]\n{"type'
    progress, verdict = replay(
        f"{kind}-success", lambda text: f"{noise}\n{text.replace('Done.', prose)}"
    )
    assert verdict.kind == "done"
    assert progress.summary == prose
    assert progress.usd == usd
    assert progress.tokens == 2480


def test_opencode_waiting_in_silence_is_a_limit():
    agent = agents.for_profile(Profile("opencode"))
    assert agent.judge(Exit(-15, "silence", 900), "", NOON).kind == "limit"


def judge(kind, events, ending=None):
    agent = agents.for_profile(Profile(kind))
    agent.read(as_lines(events).encode())
    return agent.judge(ending or Exit(0), "", NOON)


@pytest.mark.parametrize("name", ["claude-spend-limit", "codex-quota", "gemini-key-expired"])
def test_an_unknown_error_is_the_items_only_after_a_tool_call(name):
    kind = name.partition("-")[0]
    work, error = events_of(f"{kind}-success")[:-1], events_of(name)[-1]
    assert judge(kind, [*work, error], Exit(1)).kind == "failed"


@pytest.mark.parametrize("kind", agents.CLIS)
@pytest.mark.parametrize("ending", [Exit(0), Exit(3), Exit(-11), Exit(-15, "timeout", 60)])
def test_a_cli_that_prints_no_event_is_not_the_items_fault(kind, ending):
    assert judge(kind, [], ending).kind in ("program", "limit")


@pytest.mark.parametrize(("kind", "kept"), [("codex", 3), ("gemini", 3), ("claude", 2)])
def test_a_run_that_ends_in_a_tool_call_is_not_done(kind, kept):
    events = events_of(f"{kind}-success")
    assert judge(kind, [*events[:kept], events[-1] | {"stop_reason": "tool_use"}]).kind == "failed"


def test_a_cli_whose_sandbox_cannot_start_is_a_hold_unless_some_command_ran():
    error = "bwrap: setting up uid map: Permission denied"
    claude, codex = events_of("claude-success"), events_of("codex-denied")
    claude[2]["message"]["content"][0] |= {"is_error": True, "content": f"Exit code 1\n{error}"}
    codex[3]["item"]["aggregated_output"] = error
    for kind, events in (("claude", claude), ("codex", codex)):
        assert judge(kind, events).kind == "program" and error in judge(kind, events).reason
        assert judge(kind, [*events_of(f"{kind}-success")[:-1], *events]).kind == "done"


@pytest.mark.parametrize(
    ("task_type", "status", "verdict"),
    [
        ("local_agent", "running", "failed"),
        ("local_agent", "killed", "failed"),
        ("local_agent", "completed", "done"),
        ("local_bash", "running", "done"),
    ],
)
def test_a_subagent_in_the_background_must_finish(task_type, status, verdict):
    task = {"type": "system", "task_id": "t"}
    *work, result = events_of("claude-success")
    events = [*work, task | {"task_type": task_type}, result, task | {"patch": {"status": status}}]
    assert judge("claude", events).kind == verdict


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize("kind", agents.CLIS)
@pytest.mark.parametrize("odd", [None, [[]], {"new": 1}, 1.5])
def test_no_odd_field_changes_a_verdict(kind, odd):
    """Apart from the few fields that are the verdict."""
    for name, is_done in ((f"{kind}-success", True), (f"{kind}-401", False)):
        events = events_of(name)
        for parent, key in [*places(events[-1])]:
            if key not in ("type", "status", "reason", "part"):
                value, parent[key] = parent[key], odd
                assert (judge(kind, events, Exit(int(not is_done))).kind == "done") == is_done, key
                parent[key] = value


@pytest.mark.parametrize(
    ("name", "tokens", "is_incomplete"),
    [
        ("claude-subagent", 12_400, False),
        ("claude-budget", 1240, False),
        ("claude-sigint", 1240, False),
        ("claude-sigterm", 1240, True),
        ("opencode-subagent", 3720, True),
    ],
)
def test_the_cost_covers_subagents_and_runs_that_were_cut_off(name, tokens, is_incomplete):
    progress = replay(name)[0]
    assert (progress.tokens, progress.cost_is_incomplete) == (tokens, is_incomplete)
